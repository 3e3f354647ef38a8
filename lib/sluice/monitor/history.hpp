// What an event log says of one run.
#pragma once
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sluice/monitor/log_format.hpp"

namespace sluice::monitor {

/// One attempt.
struct Task {
  double start;
  PartitionId partition;
  int rank;
  unsigned slot;
  unsigned cores;
  unsigned attempt;
  TaskOutcome outcome;
  Metrics metrics;

  [[nodiscard]] double seconds() const { return metrics.task_seconds; }
  [[nodiscard]] bool succeeded() const { return outcome == TaskOutcome::succeeded; }
};

enum class State : std::uint8_t { unfinished, succeeded, failed, cancelled };

/// One that is unfinished ends with the log.
struct Period {
  double start = 0;
  double end = 0;
  State state = State::unfinished;

  [[nodiscard]] double seconds() const { return end - start; }
};

struct Stage : Period {
  event::StageStarted about = {};
  double exchange_seconds = 0;
  std::uint64_t exchanged_bytes = 0;
  std::vector<Task> tasks = {};
  // Of the attempts that succeeded.
  std::size_t done = 0;
  Metrics total = {};
  double core_seconds = 0;  ///< of all attempts
  bool persists_to_disk = false;
  std::vector<CurvePoint> curve = {};
};

struct Job : Period {
  event::JobStarted about = {};
  std::string error = {};

  /// "count at job.cpp:12".
  [[nodiscard]] std::string title() const;
};

/// An attempt that threw.
struct Failure {
  StageId stage;
  PartitionId partition;
  int rank;
  std::string error;
};

struct Run {
  Run() = default;
  Run(Run&&) = default;  // a copy would point into the original

  std::string id;
  RunStarted about;
  double seconds = 0;  ///< up to its last line
  std::optional<int> status;
  std::map<JobId, Job> jobs;
  std::map<StageId, Stage> stages;
  /// Each as it last was before it was freed.
  std::map<DatasetId, event::CacheChanged> caches;
  std::map<int, double> lost;  ///< when each rank was
  std::vector<Failure> failures;
  std::vector<event::QueryEnded> queries;
  /// By the name of their streaming query.
  std::map<std::string, std::vector<event::BatchEnded>> streams;

  /// False if it does not fit with the earlier entries.
  [[nodiscard]] bool add(LogEntry entry);

  /// On the ranks that are alive at that time.
  [[nodiscard]] std::size_t slots_at(double time) const;
  [[nodiscard]] double seconds_in_jobs() const;
  [[nodiscard]] std::size_t attempts() const;
  /// "succeeded", "exited with status 1"; an unfinished one is "running" only if it is known to be `live`.
  [[nodiscard]] std::string outcome(bool live = false) const;

 private:
  [[nodiscard]] bool add_task(event::TaskEnded& ended);
  void end(Period& period, double time, State state);

  std::vector<Period*> open_;
  bool disk_cache_grew_ = false;  // by the stage that is about to end
};

[[nodiscard]] std::string_view name_of(State state);

}  // namespace sluice::monitor
