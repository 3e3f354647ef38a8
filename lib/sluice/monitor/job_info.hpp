// A summary of a job, made from the scheduler's events.
#pragma once
#include <string>
#include <vector>

#include "sluice/base/events.hpp"

namespace sluice {

struct StageInfo {
  StageId id = 0;
  std::string name;
  std::size_t tasks = 0;
  std::size_t failed_attempts = 0;
  Metrics metrics;                    ///< over the attempts that succeeded
  std::uint64_t exchanged_bytes = 0;  ///< of its input, moved between ranks
  double seconds = 0;
  bool succeeded = false;
};

struct JobInfo {
  JobId id = 0;
  std::string name;
  /// Those that ran, in the order in which they started. Stages whose output was already there are left out.
  std::vector<StageInfo> stages;
  double seconds = 0;
  bool succeeded = false;
};

}  // namespace sluice

namespace sluice::monitor {

/// Keeps the summary of the last job that ended, and of no other.
class JobRecorder {
 public:
  void record(const Event& event);
  [[nodiscard]] const JobInfo& last_job() const { return last_; }

 private:
  [[nodiscard]] StageInfo& stage(StageId id) { return running_.stages[id - running_.stages.front().id]; }

  JobInfo running_;  // its `seconds` hold start times until things end
  JobInfo last_;
};

}  // namespace sluice::monitor
