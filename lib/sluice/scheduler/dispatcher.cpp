#include "sluice/scheduler/dispatcher.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace sluice::scheduler {
namespace {

constexpr std::size_t kAny = std::numeric_limits<std::size_t>::max();
/// Each slot has this much work queued, which covers a round trip to a driver that is busy or asleep.
constexpr double kQueuedSeconds = 0.004;
constexpr double kMostQueued = 512;

}  // namespace

Dispatcher::Dispatcher(executor::Cluster& cluster, std::vector<unsigned> slots)
    : cluster_(cluster), slots_(std::move(slots)), loads_(slots_.size()) {}

unsigned Dispatcher::capacity(int rank, const DispatchRules& rules) const {
  const unsigned at_once = slots(rank) / rules.cores;
  if (!rules.isolated) return at_once;
  return rank == kDriverRank ? 0 : std::min(1U, at_once);
}

std::vector<unsigned> Dispatcher::capacities(const DispatchRules& rules) const {
  std::vector<unsigned> all;
  all.reserve(slots_.size());
  for (int rank = 0; rank < std::ssize(slots_); ++rank) all.push_back(capacity(rank, rules));
  return all;
}

void Dispatcher::add(StageId stage, const DispatchRules& rules, std::vector<PendingTask> tasks) {
  TaskSet& set = sets_[stage];
  set.rules = rules;
  set.tasks = std::move(tasks);
  set.running_on.assign(set.tasks.size(), kNoRank);
  for (const unsigned each : capacities(rules)) set.total_capacity += each;
  for (std::uint32_t index = 0; index < set.tasks.size(); ++index) {
    PendingTask& task = set.tasks[index];
    task.spec.index = index;
    task.spec.movable = task.pinned == kNoRank;
    (task.spec.movable ? set.free : set.shares[task.pinned].pinned).push_back(index);
  }

  // Each rank first gets no more than its share, so that a few tasks are spread over many ranks.
  const std::size_t free = set.free.size();
  const std::size_t first = rules.balanced ? stage : 0;
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    const auto rank = static_cast<int>((first + i) % slots_.size());
    launch_on(rank, stage, set, ceil_div(free * capacity(rank, rules), set.total_capacity));
  }
  for (int rank = 0; rank < std::ssize(slots_); ++rank) refill(rank);
}

void Dispatcher::remove(StageId stage) { sets_.erase(stage); }

void Dispatcher::finished(int rank, const executor::TaskReport& report) {
  load(rank) -= report.cores;
  if (const auto found = isolating_.find(rank); found != isolating_.end() && found->second == report.stage)
    isolating_.erase(found);
  const auto found = sets_.find(report.stage);
  if (found == sets_.end()) return;
  TaskSet& set = found->second;
  set.running_on[report.index] = kNoRank;
  --set.in_flight;
  ++set.timed;
  set.seconds += report.metrics.task_seconds;
}

void Dispatcher::retry(StageId stage, std::uint32_t index) {
  TaskSet& set = sets_.at(stage);
  PendingTask& task = set.tasks[index];
  ++task.spec.attempt;
  (task.spec.movable ? set.free : set.shares[task.pinned].pinned).push_front(index);
  refill_idle_ranks();
}

void Dispatcher::recalled(int rank, const executor::report::Recalled& recalled) {
  load(rank) -= recalled.indices.size() * recalled.cores;
  if (const auto found = sets_.find(recalled.stage); found != sets_.end() && !recalled.indices.empty()) {
    TaskSet& set = found->second;
    for (const std::uint32_t index : recalled.indices) {
      set.running_on[index] = kNoRank;
      set.free.push_front(index);
    }
    set.in_flight -= recalled.indices.size();
    set.backlogged.insert(rank);
  }
  refill_idle_ranks();
  if (load(rank) < slots(rank)) refill(rank);
}

void Dispatcher::refill(int rank) {
  for (auto& [stage, set] : sets_) launch_on(rank, stage, set, kAny);
  if (load(rank) < slots(rank)) {
    idle_.insert(rank);
    recall_for(rank);
  } else {
    idle_.erase(rank);
  }
}

void Dispatcher::refill_idle_ranks() {
  const auto has_work = [](const auto& entry) {
    return !entry.second.free.empty() || !entry.second.backlogged.empty();
  };
  for (auto at = idle_.begin(); at != idle_.end() && std::ranges::any_of(sets_, has_work);) refill(*at++);
}

std::size_t Dispatcher::free_tasks_for(int rank, const TaskSet& set, const Share& share) const {
  const std::size_t at_once = capacity(rank, set.rules);
  const double per_slot =
      set.timed == 0
          ? 1
          : 1 + std::min(kMostQueued, kQueuedSeconds * static_cast<double>(set.timed) / (set.seconds + 1e-9));
  // Queues shrink as the stage nears its end, so that the ranks finish together.
  const std::size_t queued =
      std::min(static_cast<std::size_t>(per_slot) * at_once, set.free.size() * at_once / set.total_capacity / 2);
  const std::size_t busy = ceil_div<std::size_t>(load(rank), set.rules.cores);
  std::size_t wanted = at_once + queued - std::min(busy, at_once + queued);
  if (set.rules.balanced && set.in_flight > 0) {
    const std::size_t quota = ceil_div(set.tasks.size() * at_once * 9 / 8, set.total_capacity);
    wanted = std::min(wanted, quota - std::min(quota, share.taken));
  }
  return std::min(wanted, set.free.size());
}

void Dispatcher::launch_on(int rank, StageId stage, TaskSet& set, std::size_t most_free) {
  if (capacity(rank, set.rules) == 0 || isolating_.contains(rank) || (set.rules.isolated && load(rank) > 0)) return;
  Share& share = set.shares[rank];
  executor::command::Launch launch{stage, {}};
  const auto take = [&](std::deque<std::uint32_t>& from, std::size_t count) {
    if (set.rules.isolated) count = std::min<std::size_t>(count, launch.tasks.empty() ? 1 : 0);
    for (std::size_t i = 0; i < count; ++i, from.pop_front()) {
      launch.tasks.emplace_back(set.tasks[from.front()].spec).attempt_id = ++attempts_;
      set.running_on[from.front()] = rank;
    }
    load(rank) += count * set.rules.cores;
    set.in_flight += count;
    share.taken += count;
    return count;
  };
  take(share.pinned, share.pinned.size());
  const std::size_t free = take(set.free, std::min(most_free, free_tasks_for(rank, set, share)));
  if (launch.tasks.empty()) return;

  if (free > 0 && load(rank) > slots(rank) && !set.rules.balanced) set.backlogged.insert(rank);
  if (set.rules.isolated) isolating_.emplace(rank, stage);
  cluster_.send(rank, std::move(launch));
}

void Dispatcher::recall_for(int idle_rank) {
  for (auto& [stage, set] : sets_) {
    if (slots(idle_rank) - load(idle_rank) < set.rules.cores) continue;
    while (!set.backlogged.empty()) {
      const int rank = set.backlogged.extract(set.backlogged.begin()).value();
      if (load(rank) <= slots(rank)) continue;
      const std::size_t waiting = ceil_div<std::size_t>(load(rank) - slots(rank), set.rules.cores);
      cluster_.send(rank,
                    executor::command::Recall{stage, static_cast<std::uint32_t>(ceil_div<std::size_t>(waiting, 2))});
      return;
    }
  }
}

std::vector<std::uint32_t> Dispatcher::tasks_on(StageId stage, int rank) const {
  std::vector<std::uint32_t> indices;
  const auto found = sets_.find(stage);
  if (found == sets_.end()) return indices;
  for (std::uint32_t index = 0; index < found->second.tasks.size(); ++index)
    if (found->second.running_on[index] == rank) indices.push_back(index);
  return indices;
}

void Dispatcher::reset_without(std::span<const int> lost) {
  for (const int rank : lost) slots_[static_cast<std::size_t>(rank)] = 0;
  std::ranges::fill(loads_, 0);
  idle_.clear();
  isolating_.clear();
  sets_.clear();
}

}  // namespace sluice::scheduler
