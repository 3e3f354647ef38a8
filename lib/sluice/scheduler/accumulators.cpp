#include "sluice/scheduler/accumulators.hpp"

#include <algorithm>

#include "sluice/base/error.hpp"

namespace sluice::scheduler {

std::uint64_t Accumulators::add(std::unique_ptr<Total> total) {
  const std::scoped_lock lock(mutex_);
  totals_.emplace(++last_id_, std::move(total));
  return last_id_;
}

void Accumulators::access(std::uint64_t id, FunctionRef<void(Total&)> use) {
  const std::scoped_lock lock(mutex_);
  const auto found = totals_.find(id);
  if (found == totals_.end())
    throw UsageError(
        "an accumulator can be used only within sluice::run: by the driver, a task or a task's OpenMP team");
  use(*found->second);
}

void Accumulators::merge(const executor::AccumulatorUpdate& update) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = totals_.find(update.accumulator); found != totals_.end()) found->second->merge(update.value);
}

std::uint64_t Accumulators::last_id() {
  const std::scoped_lock lock(mutex_);
  return last_id_;
}

void Accumulators::skip_to(std::uint64_t id) {
  const std::scoped_lock lock(mutex_);
  last_id_ = std::max(last_id_, id);
}

void Accumulators::clear() {
  const std::scoped_lock lock(mutex_);
  totals_.clear();
}

Accumulators& accumulators() {
  static Accumulators all;
  return all;
}

}  // namespace sluice::scheduler
