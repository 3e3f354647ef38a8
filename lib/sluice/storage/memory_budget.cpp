#include "sluice/storage/memory_budget.hpp"

#include <algorithm>
#include <exception>

#include "sluice/base/units.hpp"

namespace sluice::storage {
namespace {
constexpr std::size_t kRoomPerSlot = 128 * kMiB;
}

Resident::~Resident() {
  const std::scoped_lock lock(budget_.mutex_);
  if (place_) budget_.residents_.erase(*place_);
}

void Resident::touch(std::optional<DatasetId> family) {
  const std::scoped_lock lock(budget_.mutex_);
  auto& residents = budget_.residents_;
  family_ = family;
  if (place_)
    residents.splice(residents.end(), residents, *place_);
  else
    place_ = residents.insert(residents.end(), this);
}

Charge& Charge::operator=(Charge&& other) noexcept {
  Charge old(std::move(*this));
  budget_ = other.budget_;
  bytes_ = std::exchange(other.bytes_, 0);
  return *this;
}

Charge::~Charge() {
  if (bytes_ == 0) return;
  const std::scoped_lock lock(budget_->mutex_);
  budget_->stored_ -= bytes_;
  budget_->changed_.notify_all();
}

void Charge::absorb(Charge other) {
  budget_ = other.budget_;
  bytes_ += std::exchange(other.bytes_, 0);
}

MemoryBudget::MemoryBudget(std::size_t limit, unsigned slots)
    : limit_(limit), storage_limit_(limit - std::min(limit / 3, slots * kRoomPerSlot)) {}

std::size_t MemoryBudget::stored() const {
  const std::scoped_lock lock(mutex_);
  return stored_;
}

bool MemoryBudget::has_room_to_store(std::size_t bytes) const {
  return stored_ + bytes <= storage_limit_ && stored_ + working_ + bytes <= limit_;
}

std::optional<Charge> MemoryBudget::try_store(std::size_t bytes, DatasetId family) {
  if (bytes > storage_limit_) return std::nullopt;
  Lock lock(mutex_);
  while (!has_room_to_store(bytes))
    if (!evict_one(lock, family)) return std::nullopt;
  stored_ += bytes;
  return Charge(*this, bytes);
}

Charge MemoryBudget::store(std::size_t bytes) {
  Lock lock(mutex_);
  while (!has_room_to_store(bytes) && evict_one(lock)) {
  }
  stored_ += bytes;
  return {*this, bytes};
}

bool MemoryBudget::evict_one(Lock& lock, std::optional<DatasetId> spared) {
  const auto place =
      std::ranges::find_if(residents_, [spared](Resident* r) { return !spared || r->family_ != spared; });
  if (place == residents_.end()) {
    if (evicting_ == 0) return false;
    changed_.wait(lock);
    return true;
  }
  std::shared_ptr<Resident> victim = (*place)->weak_from_this().lock();  // null if it is being destroyed
  (*place)->place_.reset();
  residents_.erase(place);

  ++evicting_;
  lock.unlock();
  std::exception_ptr failure;
  try {
    if (victim) victim->evict();
  } catch (...) {
    failure = std::current_exception();
    victim->touch();  // it is still in memory, and the disk may have room later
  }
  victim.reset();
  lock.lock();
  --evicting_;
  changed_.notify_all();
  if (failure) std::rethrow_exception(failure);
  return true;
}

}  // namespace sluice::storage
