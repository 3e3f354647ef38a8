#include "sluice/scheduler/job_saver.hpp"

#include "sluice/base/hash.hpp"

namespace sluice::scheduler {

JobSaver::JobSaver(Journal& journal, const Goal& root)
    : journal_(journal), root_(root), can_be_skipped_(root.reader() == nullptr && root.size() > 0) {
  if (can_be_skipped_) job_.key = mix(mix(root.last().digest, root.partition(0)), root.size());
}

std::optional<SavedJob> JobSaver::take_finished() {
  return can_be_skipped_ ? journal_.take_job(job_.key) : std::nullopt;
}

void JobSaver::task_succeeded(RunningStage& stage, executor::TaskReport& report) {
  if (!stage.saved.empty()) {
    const SavedTask& task = stage.saved[report.index];
    report.result = task.result;
    report.updates = task.updates;
    report.saved = task.blocks;
  } else if (report.saved) {
    const Goal& goal = *stage.goal;
    journal_.save(SavedTask{goal.last().digest, goal.partition(stage.positions[report.index]), stage.basis,
                            report.result, report.updates, *report.saved});
  }
  if (!report.saved) return;
  stage.valuable = true;
  for (const executor::SavedBlock& block : *report.saved) job_.block_digests.insert(block.digest);
}

void JobSaver::stage_ended(const RunningStage& stage) {
  for (const auto& [position, updates] : stage.updates)
    job_.updates.insert(job_.updates.end(), updates.begin(), updates.end());
  // Were this job skipped, a later one would make these blocks, and add to the accumulators a second time.
  if (!stage.updates.empty() && (stage.goal != &root_ || stage.fills_cache)) can_be_skipped_ = false;
  if (!stage.valuable) return;
  valuable_ = true;
  for (Dataset* dataset : stage.persisted) dataset->valuable = true;
  if (Dataset* reader = stage.goal->reader()) reader->valuable = true;
}

void JobSaver::job_succeeded(const std::vector<SharedBytes>& results) {
  constexpr double kBytesPerSecondOfJob = 10e6;
  double bytes = 0;
  for (const SharedBytes& result : results) bytes += static_cast<double>(result.size());
  if (!valuable_ || !can_be_skipped_ || bytes > kMiB + kBytesPerSecondOfJob * seconds_since(start_)) return;
  job_.results = results;
  journal_.save(std::move(job_));
}

}  // namespace sluice::scheduler
