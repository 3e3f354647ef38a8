// A stage on the driver: some of one goal's tasks, all run by the same rules.
#pragma once
#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sluice/base/clock.hpp"
#include "sluice/scheduler/dispatcher.hpp"
#include "sluice/scheduler/goal.hpp"
#include "sluice/scheduler/journal.hpp"
#include "sluice/scheduler/stage_planner.hpp"

namespace sluice::scheduler {

/// A member's place in a gang.
struct Seat {
  int rank;
  unsigned cores;
};

/// `cores` is the least that a member needs.
[[nodiscard]] std::vector<Seat> seats_of_gang(Members members, std::span<const unsigned> slots, unsigned cores);

/// What a stage is started from. Each vector that is not empty has an element for each task.
struct TaskGroup {
  DispatchRules rules;
  std::vector<std::size_t> positions;  ///< in the goal, ascending
  std::vector<TaskInputs> inputs;
  std::vector<SavedTask> saved;  ///< if the tasks are only to be restored
  std::vector<Seat> seats;       ///< if they are a gang
};

struct RunningStage : TaskGroup {
  enum class Phase : std::uint8_t {
    running,
    draining,  ///< a rank was lost; tasks that were running go on, and no other starts
    replicating,
    sealing,
  };

  /// Whether the goal counts on this stage for that position.
  [[nodiscard]] std::optional<std::size_t> open_index(std::size_t position) const {
    const auto index = static_cast<std::size_t>(std::ranges::lower_bound(positions, position) - positions.begin());
    return index < positions.size() && positions[index] == position && open[index] ? std::optional(index)
                                                                                   : std::nullopt;
  }
  /// True if it was the last.
  bool close(std::size_t index) {
    open[index] = false;
    return --unfinished == 0;
  }

  Goal* goal = nullptr;
  std::string name;
  Phase phase = Phase::running;
  Clock::time_point start = Clock::now();
  std::vector<bool> open;
  std::size_t unfinished = 0;
  std::vector<PendingTask> unlaunched;  ///< during the exchange
  std::map<std::size_t, Updates> updates;
  std::map<std::size_t, executor::TaskReport> member_reports;  ///< which count only all together

  std::vector<Dataset*> persisted;  ///< that it reads or fills
  std::vector<executor::Transfer> replicas;
  bool fills_cache = false;
  bool may_be_copied = false;

  std::uint64_t basis = 0;
  /// Some of its work, or of the work that it builds on, was worth saving.
  bool valuable = false;
};

}  // namespace sluice::scheduler
