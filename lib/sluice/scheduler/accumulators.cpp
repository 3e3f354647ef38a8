#include "sluice/scheduler/accumulators.hpp"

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
  access(update.accumulator, [&update](Total& total) { total.merge(update.value); });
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
