#include "sluice/executor/broadcasts.hpp"

#include "sluice/base/error.hpp"

namespace sluice::executor {

void Broadcasts::add(std::uint64_t id, Value value) {
  const std::scoped_lock lock(mutex_);
  (entries_[id] = std::make_shared<Entry>())->value = std::move(value);
}

void Broadcasts::add_encoded(std::uint64_t id, SharedBytes bytes) {
  const std::scoped_lock lock(mutex_);
  if (auto& entry = entries_[id]; !entry) (entry = std::make_shared<Entry>())->bytes = std::move(bytes);
}

const void* Broadcasts::look_up(std::uint64_t id, Decoder decode) {
  std::unique_lock lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end()) throw UsageError("a broadcast variable was used after it was destroyed");
  const std::shared_ptr<Entry> entry = found->second;
  lock.unlock();

  const std::scoped_lock one_decoder(entry->decoding);
  if (!entry->value) {
    entry->value = decode(entry->bytes);
    entry->bytes = {};
  }
  return entry->value.get();
}

void Broadcasts::retract(std::uint64_t id) {
  const std::scoped_lock lock(mutex_);
  if (auto node = entries_.extract(id)) retracted_.push_back(std::move(node.mapped()));
  ++generation_;
}

void Broadcasts::free_retracted() {
  const std::scoped_lock lock(mutex_);
  retracted_.clear();
}

void Broadcasts::clear() {
  const std::scoped_lock lock(mutex_);
  entries_.clear();
  retracted_.clear();
  ++generation_;
}

}  // namespace sluice::executor
