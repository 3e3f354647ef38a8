// Chooses where the second copies of replicated blocks go.
#pragma once
#include <span>
#include <vector>

#include "sluice/scheduler/lineage.hpp"

namespace sluice::scheduler {

/// A move for each block of those `persisted` datasets that should have a second copy and has none. It goes half-way
/// round the ranks that have `slots`, which is to another node when each node's ranks are numbered in a row.
[[nodiscard]] std::vector<executor::Transfer> plan_replicas(std::span<Dataset* const> persisted,
                                                            std::span<const unsigned> slots);

/// Records the copies, once they have been made.
void note_replicas(std::span<Dataset* const> persisted, std::span<const executor::Transfer> transfers);

}  // namespace sluice::scheduler
