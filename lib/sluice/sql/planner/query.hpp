// Runs an analyzed plan as stages.
#pragma once
#include <functional>
#include <optional>

#include "sluice/sql/columns/vector.hpp"
#include "sluice/sql/plan/plan.hpp"
#include "sluice/sql/types/environment.hpp"

namespace sluice {
class Context;
}

namespace sluice::scheduler {
struct Dataset;
}

namespace sluice::sql {

struct QueryOptions {
  Environment environment = {};
  bool optimize = true;
  /// Choose joins and partitions by what earlier stages really wrote, and not by estimates alone.
  bool adaptive = true;
  bool runtime_filters = true;
  /// The largest side of a join that goes to every rank; negative for none. By default it follows from the budget.
  std::optional<std::int64_t> broadcast_bytes = {};
  /// By default they follow from the estimated size of each shuffle.
  std::optional<std::uint32_t> shuffle_partitions = {};
  std::uint64_t most_recursion_rows = 1'000'000;
  /// Set from any thread to stop the query between its jobs, with JobCancelled. Context::cancel_all_jobs() stops those.
  std::function<bool()> cancelled = {};
};

enum class ExplainMode : std::uint8_t { simple, extended, cost, formatted, codegen, analyze };

/// Making one optimizes the plan, and runs nothing. What a task throws as a SqlError is thrown here as one.
class Query {
 public:
  /// `title` names it in reports.
  Query(Context& context, PlanPtr analyzed, QueryOptions options, std::string title);
  Query(const Query&) = delete;
  Query& operator=(const Query&) = delete;
  ~Query();

  /// In order. Throws UsageError if the rows pass the limit on results.
  [[nodiscard]] std::vector<Batch> collect();
  /// Runs every stage but the last, which it returns as a dataset whose rows are Batches.
  [[nodiscard]] std::shared_ptr<scheduler::Dataset> dataset();
  /// Passes that dataset to `action`, which runs a job on it, and reports the query once it has.
  void run(FunctionRef<void(const std::shared_ptr<scheduler::Dataset>&)> action);

  /// The initial plan and, once it has run, the final one. The mode `analyze` runs it, and drops its rows.
  [[nodiscard]] std::string explain(ExplainMode mode = ExplainMode::simple);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice::sql
