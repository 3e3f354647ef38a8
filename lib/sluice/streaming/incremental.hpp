// A query over streams, as what each micro-batch computes. It does no input or output of its own.
#pragma once
#include <map>
#include <optional>

#include "sluice/sql/planner/query.hpp"
#include "sluice/sql/sources/table.hpp"

namespace sluice::streaming {

enum class OutputMode : std::uint8_t { append, update, complete };

/// Stands for a stream in a plan. A batch query that scans it is refused.
class StreamTable : public sql::Table {
 public:
  [[nodiscard]] const sql::TableStatistics& statistics() const final;
  [[nodiscard]] sql::ScanPlan plan_scan(const sql::ScanRequest& request) const final;
};

using StreamTablePtr = std::shared_ptr<const StreamTable>;

[[nodiscard]] bool is_streaming(const sql::PlanPtr& plan);

/// Named tables that pass from one batch to the next. What a batch puts there counts only once the batch commits.
class StateStore {
 public:
  struct Saved {
    sql::TablePtr table;
    std::uint64_t rows = 0;
    std::uint64_t bytes = 0;
  };

  virtual ~StateStore() = default;
  /// The latest that was put under the name, or else an empty table. Throws SqlError if that has other types.
  [[nodiscard]] virtual Saved get(const std::string& name, const sql::Schema& schema) = 0;
  /// Runs the plan. Its rows stay on the ranks, within the budget, and no longer depend on earlier batches.
  virtual Saved put(const std::string& name, const sql::PlanPtr& plan) = 0;
  virtual void remove(const std::string& name) = 0;
};

/// What the driver carries from one batch to the next. It is committed with the state, and starts empty.
using Marks = std::map<std::string, std::int64_t>;

struct OperatorProgress {
  std::string name;  ///< Spark's, as "stateStoreSave"
  std::uint64_t rows = 0;
  std::uint64_t updated_rows = 0;
  std::uint64_t removed_rows = 0;
  std::uint64_t late_rows = 0;
  std::uint64_t bytes = 0;
};

/// Times are microseconds since 1970.
struct BatchOutcome {
  std::vector<std::uint64_t> input_rows;       ///< for each source
  std::optional<std::int64_t> watermark = {};  ///< that the batch ran with
  std::optional<std::int64_t> earliest_event = {};
  std::optional<std::int64_t> latest_event = {};
  std::vector<OperatorProgress> operators = {};
};

class IncrementalPlan {
 public:
  /// Throws SqlError, with the reason, if the plan cannot run incrementally in that mode.
  IncrementalPlan(Context& context, sql::PlanPtr analyzed, OutputMode mode);
  IncrementalPlan(const IncrementalPlan&) = delete;
  IncrementalPlan& operator=(const IncrementalPlan&) = delete;
  ~IncrementalPlan();

  /// Each once, in an order that is the same in every run.
  [[nodiscard]] std::span<const StreamTablePtr> sources() const;
  /// Tells which state it keeps, and is the same in every run and build. State that was kept under another is useless.
  [[nodiscard]] std::string signature() const;
  /// Whether a batch of no rows would close windows or drop state, since the watermark has moved.
  [[nodiscard]] bool has_work_without_rows(const Marks& marks) const;

  /// `inputs` has each source's new rows, or null for none. `write` is called once, with a plan of the query's columns
  /// that gives the batch's output, and may run that plan any number of times. The same inputs, state and marks give
  /// the same output.
  BatchOutcome run(std::span<const sql::TablePtr> inputs, StateStore& state, Marks& marks,
                   const sql::QueryOptions& options, FunctionRef<void(const sql::PlanPtr&)> write) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice::streaming
