#include "sluice/storage/workspace.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sluice/base/error.hpp"
#include "sluice/base/units.hpp"

namespace sluice::storage {

Workspace::~Workspace() {
  if (!has_turn_) return;
  const std::scoped_lock lock(budget_.mutex_);
  budget_.turn_taken_ = false;
  budget_.changed_.notify_all();
}

void Workspace::take_turn_for(std::size_t bytes, unsigned slots) {
  if (has_turn_ || !may_wait_ || bytes <= budget_.limit_ / slots) return;
  MemoryBudget::Lock lock(budget_.mutex_);
  const unsigned own = held_ > 0 ? 1 : 0;
  budget_.working_tasks_ -= own;
  budget_.changed_.notify_all();
  budget_.changed_.wait(lock, [this] { return !budget_.turn_taken_; });
  budget_.working_tasks_ += own;
  budget_.turn_taken_ = has_turn_ = true;
}

void Workspace::grow(std::size_t bytes) {
  if (held_ + bytes > budget_.limit_) {
    throw MemoryError(fmt::format(
        "the rows of a single key, or a single row, need at least {} at once, and the rank's memory budget is {}; "
        "combine the values as they come, as reduce_by_key or SQL's sum does, instead of holding them, or raise "
        "--memory",
        format_size(held_ + bytes), format_size(budget_.limit_)));
  }
  MemoryBudget::Lock lock(budget_.mutex_);
  const unsigned own = held_ > 0 ? 1 : 0;
  while (budget_.stored_ + budget_.working_ + bytes > budget_.limit_) {
    if (budget_.evict_one(lock)) continue;
    // When every other task is waiting too, this one goes over the limit: someone has to finish.
    if (budget_.working_tasks_ == own || !may_wait_) break;
    budget_.working_tasks_ -= own;
    budget_.changed_.wait(lock);
    budget_.working_tasks_ += own;
  }
  budget_.working_tasks_ += 1 - own;
  budget_.working_ += bytes;
  held_ += bytes;
  peak_ = std::max(peak_, held_);
}

void Workspace::shrink(std::size_t bytes) {
  if (bytes == 0) return;
  const std::scoped_lock lock(budget_.mutex_);
  budget_.working_ -= bytes;
  held_ -= bytes;
  if (held_ == 0) --budget_.working_tasks_;
  budget_.changed_.notify_all();
}

void Reservation::grow_to(std::size_t bytes) {
  workspace_.grow(bytes - bytes_);
  bytes_ = bytes;
}

}  // namespace sluice::storage
