#include "sluice/executor/task_saver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "sluice/base/error.hpp"
#include "sluice/base/log.hpp"
#include "sluice/io/frame_file.hpp"

namespace sluice::executor {
namespace {

// What saving is taken to cost, on a file system that many share.
constexpr double kSecondsPerTask = 0.001;
constexpr double kBytesPerSecond = 200e6;
constexpr double kMostOverhead = 0.05;
/// A stage that is over sooner leaves nothing on disk.
constexpr double kLeastStageSeconds = 0.25;

bool is_long(const Stage& stage) { return stage.seconds() >= stage.plan().saving->long_stage; }

}  // namespace

std::string folder_of_blocks(const std::string& progress_folder, std::uint64_t digest) {
  return fmt::format("{}/{:016x}", progress_folder, digest);
}

bool may_save(const Stage& stage) { return stage.plan().saving && (stage.cheap_to_save || is_long(stage)); }

bool worth_saving(Stage& stage, double task_seconds, std::uint64_t bytes) {
  const bool cheap = kSecondsPerTask + static_cast<double>(bytes) / kBytesPerSecond <= kMostOverhead * task_seconds;
  stage.cheap_to_save = cheap;
  return is_long(stage) || (cheap && stage.seconds() >= kLeastStageSeconds);
}

std::optional<std::vector<SavedBlock>> save_blocks(const Stage& stage, unsigned slot,
                                                   std::span<const MadeBlock> blocks) {
  std::vector<SavedBlock> saved;
  try {
    for (const auto& [step, partition, frames] : blocks) {
      io::FrameFileWriter file(folder_of_blocks(stage.plan().saving->folder, step->digest), slot);
      frames.for_each_frame([&file](const storage::Frame& frame) { file.write(frame); });
      saved.push_back({step->digest, partition, file.finish()});
    }
  } catch (const FileError& error) {
    static std::atomic<bool> told{false};
    if (!told.exchange(true)) notify(fmt::format("finished tasks are not being saved: {}", error.what()));
    return std::nullopt;
  }
  return saved;
}

std::vector<MadeBlock> load_blocks(Site& site, const Stage& stage, const TaskSpec& spec) {
  const StagePlan& plan = stage.plan();
  std::vector<MadeBlock> blocks;
  for (const SavedBlock& block : *spec.saved) {
    const auto step = std::ranges::find(plan.steps, block.digest, &Step::digest);
    if (step == plan.steps.end()) continue;
    storage::FrameStore store(site.space);
    io::read_frames(folder_of_blocks(plan.saving->folder, block.digest), block.stretch, [&](storage::Frame frame) {
      frame.header.map = block.partition;
      frame.header.attempt = spec.attempt_id;
      store.add({&frame, 1});
    });
    blocks.push_back({&*step, block.partition, store.seal()});
    if (step->storage == Storage::disk) blocks.back().frames.move_to_disk();
  }
  return blocks;
}

}  // namespace sluice::executor
