#include "sluice/storage/workspace.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sluice/base/error.hpp"
#include "sluice/base/units.hpp"

namespace sluice::storage {

void Workspace::grow(std::size_t bytes) {
  if (held_ + bytes > budget_.limit_) {
    throw MemoryError(fmt::format(
        "the rows of a single key, or a single row, need at least {} at once, and the rank's memory budget is {}; "
        "combine the values with reduce_by_key or aggregate_by_key instead of grouping them, or raise --memory",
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
