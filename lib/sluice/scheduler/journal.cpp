#include "sluice/scheduler/journal.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sluice/base/log.hpp"
#include "sluice/base/overloaded.hpp"
#include "sluice/executor/task_saver.hpp"
#include "sluice/serial/codec.hpp"

namespace sluice::scheduler {
namespace fs = std::filesystem;

Journal::Journal(const RunFolder& run, double long_stage)
    : run_(run), saving_{run.path() / RunFolder::kUntilFinished / "tasks", long_stage} {
  open();
  const auto change = earlier_ ? run.change_since(*earlier_, RunFolder::NewInputs::ignore) : std::nullopt;
  if (change) {
    say_not_reused("the tasks that an earlier run saved", *change);
    discard();
    open();
  }
  std::erase_if(block_digests_, [this](std::uint64_t digest) {
    return !fs::exists(executor::folder_of_blocks(saving_.folder, digest));
  });
}

void Journal::open() {
  fs::create_directories(saving_.folder);
  log_.emplace(saving_.folder + "/journal", [this](const SharedBytes& payload) {
    std::visit(Overloaded{[this](const Identity& identity) { earlier_ = identity; },
                          [this](const SavedJob& job) { jobs_[job.key] = job; },
                          [this](const SavedTask& task) {
                            tasks_[{task.dataset, task.partition}] = task;
                            for (const auto& block : task.blocks) block_digests_.insert(block.digest);
                          }},
               serial::from_bytes<Record>(payload));
  });
}

std::optional<SavedTask> Journal::take_task(std::uint64_t dataset, PartitionId partition, std::uint64_t basis) {
  auto node = tasks_.extract({dataset, partition});
  const auto is_there = [this](const executor::SavedBlock& block) { return block_digests_.contains(block.digest); };
  if (!node || node.mapped().basis != basis || !std::ranges::all_of(node.mapped().blocks, is_there))
    return std::nullopt;
  mention_resuming();
  return std::move(node.mapped());
}

std::optional<SavedJob> Journal::take_job(std::uint64_t key) {
  auto node = jobs_.extract(key);
  if (!node) return std::nullopt;
  const auto& digests = node.mapped().block_digests;
  if (!digests.empty() && std::ranges::includes(block_digests_, digests)) return std::nullopt;
  mention_resuming();
  return std::move(node.mapped());
}

void Journal::mention_resuming() {
  if (!std::exchange(mentioned_, true))
    notify(fmt::format("resuming: skipping the tasks that an earlier run saved in {}", run_.path().native()));
}

void Journal::append(const Record& record) {
  if (const auto* task = std::get_if<SavedTask>(&record))
    for (const auto& block : task->blocks) block_digests_.insert(block.digest);
  if (!log_) return;
  try {
    if (const std::uint64_t version = run_.inputs_version(); std::exchange(inputs_version_, version) != version)
      log_->append(serial::to_bytes(Record(run_.identity())).bytes());
    log_->append(serial::to_bytes(record).bytes());
  } catch (const FileError& error) {
    notify(fmt::format("finished tasks are no longer being saved: {}", error.what()));
    log_.reset();
  }
}

void Journal::drop_blocks(std::uint64_t digest) {
  std::error_code ignored;  // discard() tries again
  if (block_digests_.erase(digest) > 0) fs::remove_all(executor::folder_of_blocks(saving_.folder, digest), ignored);
}

void Journal::discard() {
  log_.reset();
  tasks_.clear();
  jobs_.clear();
  block_digests_.clear();
  std::error_code ignored;  // without the journal, what is left is only litter
  fs::remove(saving_.folder + "/journal", ignored);
  fs::remove_all(saving_.folder, ignored);
}

}  // namespace sluice::scheduler
