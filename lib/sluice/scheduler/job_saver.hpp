// Keeps the journal for one job.
#pragma once
#include "sluice/scheduler/running_stage.hpp"

namespace sluice::scheduler {

class JobSaver {
 public:
  JobSaver(Journal& journal, const Goal& root);

  /// The whole job, if an earlier run finished it.
  [[nodiscard]] std::optional<SavedJob> take_finished();

  /// Call it for a task's success, before its result is taken. For a restored task it fills in the report.
  void task_succeeded(RunningStage& stage, executor::TaskReport& report);
  void stage_ended(const RunningStage& stage);
  void job_succeeded(const std::vector<SharedBytes>& results);

 private:
  Journal& journal_;
  const Goal& root_;
  const Clock::time_point start_ = Clock::now();
  SavedJob job_;
  bool valuable_ = false;
  bool can_be_skipped_;
};

}  // namespace sluice::scheduler
