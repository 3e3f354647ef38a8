// A gang's saved state in the checkpoint folder, where it stays until the program has finished. It is found by the
// gang's place among the program's datasets, which does not depend on the allocation. Two generations are kept.
#pragma once
#include "sluice/scheduler/lineage.hpp"
#include "sluice/scheduler/run_folder.hpp"

namespace sluice::scheduler {

void store_gang_state(const RunFolder& run, const Dataset& members, const SharedBytes& state);
/// The newest that is whole.
[[nodiscard]] std::optional<SharedBytes> load_gang_state(const RunFolder& run, const Dataset& members);

}  // namespace sluice::scheduler
