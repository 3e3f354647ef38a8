// Chooses ranks for the tasks that read shuffled or cached data.
#pragma once
#include <span>
#include <vector>

#include "sluice/scheduler/stage_planner.hpp"

namespace sluice::scheduler {

struct Placement {
  /// For each task; kNoRank if it reads no stored data, and so can go to whichever rank is free.
  std::vector<int> ranks;
  std::vector<executor::Transfer> transfers;
};

/// A task goes to the rank that holds most of its cached input: moving a block costs more than reading it. One that
/// reads mostly shuffled input goes, largest first, to the rank that holds most of that if the rank has less than its
/// share of the bytes, and otherwise to the least loaded. `capacities` are the tasks that each rank can run at once.
/// If the tasks fill a cache, its first choice is instead the rank that a gang would give its partition to.
[[nodiscard]] Placement place_tasks(std::span<const TaskInputs> tasks, std::span<const unsigned> capacities,
                                    bool fills_cache);

}  // namespace sluice::scheduler
