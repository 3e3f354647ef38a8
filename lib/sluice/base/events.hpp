// What the scheduler reports as it works. Everything that observes a job is built on these.
#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "sluice/base/ids.hpp"

namespace sluice {

struct Metrics {
  std::uint64_t rows = 0;  ///< of the stage's last dataset
  std::uint64_t input_bytes = 0;
  std::uint64_t shuffle_read_bytes = 0;
  std::uint64_t shuffle_write_rows = 0;
  std::uint64_t shuffle_write_bytes = 0;
  std::uint64_t spill_bytes = 0;
  std::uint64_t result_bytes = 0;
  std::uint64_t peak_memory = 0;  ///< the most working memory that any one task reserved
  double task_seconds = 0;
  /// The part of task_seconds that went into the stage's repeated dataset. Measured only for a log or a live page.
  double repeat_seconds = 0;

  Metrics& operator+=(const Metrics& other);
};

enum class TaskOutcome : std::uint8_t {
  succeeded,
  failed,         ///< it threw, and may be retried
  refused,        ///< it threw an error that a retry would repeat
  too_large,      ///< its result passed the limit on results
  input_missing,  ///< a cached block that it was sent to read had been evicted
  cancelled,      ///< its stage had ended
};

/// What the user says of a job.
struct JobLabels {
  std::string group;
  std::string description;
};

struct CurvePoint {
  double round;
  double loss;
};

/// A dataset that a stage computes although an earlier one did.
struct RepeatedDataset {
  DatasetId id = 0;
  std::string name;
  bool persisted = false;  ///< so its blocks were evicted or lost
};

/// A line of a query's plan, with what its tasks measured.
struct PlanOperator {
  unsigned depth = 0;
  std::string text;
  std::uint64_t rows = 0;  ///< that it made
  double seconds = 0;      ///< in the operator itself, over all tasks
};

namespace event {

struct JobStarted {
  JobId job;
  std::string name;
  std::string line = {};  ///< of the action, as "job.cpp:12", if it is known
  JobLabels labels = {};
};

struct StageStarted {
  JobId job;
  StageId stage;
  std::string name;
  std::size_t tasks;
  bool gang = false;
  /// Its operations in order; of very many, the first and the last few.
  std::vector<std::string> steps = {};
  /// Those that made the shuffles, caches and samples that it reads.
  std::vector<StageId> parents = {};
  std::optional<RepeatedDataset> repeats = {};
};

/// The stage's shuffled input has reached the ranks that will read it.
struct ExchangeEnded {
  StageId stage;
  std::uint64_t bytes;  ///< moved between ranks
  double seconds;
};

struct TaskEnded {
  StageId stage;
  PartitionId partition;
  unsigned attempt;
  int rank;
  unsigned slot;
  TaskOutcome outcome;
  Metrics metrics;
  std::string error;
  double started = 0;  ///< on the clock of Event::time
  unsigned cores = 1;
};

/// A gang has told the driver its loss.
struct RoundEnded {
  StageId stage;
  CurvePoint point;
};

/// A stage has added to a persisted dataset's blocks, or they have been freed.
struct CacheChanged {
  DatasetId dataset;
  std::string name;
  std::string level;
  std::size_t partitions;
  std::size_t held;
  std::uint64_t bytes;
  bool freed;
};

struct StageEnded {
  StageId stage;
  bool succeeded;
};

struct RanksLost {
  std::vector<int> ranks;
};

struct JobEnded {
  JobId job;
  bool succeeded;
  bool cancelled = false;
  std::string error = {};
};

/// A DataFrame's action or a SQL statement has run, as one job or several.
struct QueryEnded {
  std::string title;
  double seconds = 0;
  std::vector<PlanOperator> plan = {};  ///< as it finally ran, each operator before its inputs
};

/// A streaming query has committed a micro-batch.
struct BatchEnded {
  std::string query;  ///< its name, or else its id
  std::int64_t batch = 0;
  double seconds = 0;
  std::uint64_t input_rows = 0;
  std::uint64_t late_rows = 0;
  std::uint64_t state_rows = 0;
  std::uint64_t state_bytes = 0;
  std::string watermark = {};  ///< ISO 8601, in UTC, if there is one
};

}  // namespace event

struct Event {
  double time;  ///< seconds since the context started, on the driver's clock
  std::variant<event::JobStarted, event::StageStarted, event::ExchangeEnded, event::TaskEnded, event::StageEnded,
               event::RanksLost, event::JobEnded, event::RoundEnded, event::CacheChanged, event::QueryEnded,
               event::BatchEnded>
      detail;
};

/// Called on the driver, for one event at a time, from any thread and while the scheduler waits. So it must be quick,
/// must not throw, and must not call into Sluice.
using EventListener = std::function<void(const Event&)>;

}  // namespace sluice
