// Saves what a finished task has made to the checkpoint folder, and brings it back in a later run.
#pragma once
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sluice/executor/protocol.hpp"
#include "sluice/executor/site.hpp"
#include "sluice/executor/stage.hpp"

namespace sluice::executor {

/// Where the saved blocks of the step with that digest are.
[[nodiscard]] std::string folder_of_blocks(const std::string& progress_folder, std::uint64_t digest);

/// A task's map output, or a block that it has cached.
struct MadeBlock {
  const Step* step;
  PartitionId partition;
  storage::FrameSet frames;
};

/// Whether a task of the stage that starts now has a chance of being saved.
[[nodiscard]] bool may_save(const Stage& stage);

/// A task is saved if its stage is long, or if that adds little to the time that it took.
[[nodiscard]] bool worth_saving(Stage& stage, double task_seconds, std::uint64_t bytes);

/// Nothing if they cannot be written, which is no reason to fail a task.
[[nodiscard]] std::optional<std::vector<SavedBlock>> save_blocks(const Stage& stage, unsigned slot,
                                                                 std::span<const MadeBlock> blocks);

/// Leaves out the blocks of datasets that the stage no longer persists. Throws io::DamagedFile.
[[nodiscard]] std::vector<MadeBlock> load_blocks(Site& site, const Stage& stage, const TaskSpec& spec);

}  // namespace sluice::executor
