// Builds a query's stages, an operator at a time, and runs each shuffle as soon as its size is wanted.
#pragma once
#include "sluice/scheduler/lineage.hpp"
#include "sluice/sql/operators/operator.hpp"
#include "sluice/sql/planner/gauges.hpp"
#include "sluice/sql/planner/query.hpp"

namespace sluice::sql {

using scheduler::DatasetPtr;

/// A node of the physical plan, as `explain` shows it.
struct Shown {
  std::string text;
  unsigned stage = 0;  ///< of the operators that are fused with it; 0 for an exchange
  std::optional<std::uint32_t> gauge = {};
  std::vector<std::shared_ptr<const Shown>> inputs = {};
};

using ShownPtr = std::shared_ptr<const Shown>;

/// A stage to which operators can still be added.
struct Flow {
  scheduler::DatasetSpec spec = {};
  std::vector<DatasetPtr> shared = {};
  double table_bytes = 0;  ///< about what each rank builds of those
  std::vector<Operator> operators = {};
  /// If there are any, rows that agree on these are in one partition.
  ColumnIds clustered = {};
  /// What is more, partition i is bucket i of them.
  bool bucketed = false;
  ShownPtr shown = {};
  unsigned stage = 0;

  [[nodiscard]] const Attributes& columns() const { return operators.back().output; }
  [[nodiscard]] bool is_clustered_by(const ColumnIds& keys) const;
  /// Has every rank get all of a shuffle.
  [[nodiscard]] op::Input share(const struct Shuffled& shuffled);
};

struct Shuffled {
  DatasetPtr reader;
  Attributes columns;
  op::Exchange exchange;
  /// Of each of the shuffle's own partitions: as written, or estimates if the plan is not adaptive.
  std::vector<storage::RowTotals> sizes;
  storage::RowTotals totals;
  ShownPtr shown;
};

struct SizeGuess {
  double rows;
  double bytes;
};

class Stages {
 public:
  /// Unless it `runs`, nothing is computed, and the stages are only good to be shown.
  Stages(Context& context, const QueryOptions& options, const Gauges& gauges, bool runs)
      : context_(context), options_(options), gauges_(gauges), runs_(runs) {}

  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] const QueryOptions& options() const { return options_; }
  [[nodiscard]] bool runs() const { return runs_; }
  [[nodiscard]] bool adapts() const { return runs_ && options_.adaptive; }
  /// Throws JobCancelled if the query is.
  void check_cancelled() const;

  /// `spec` says what the first operator reads.
  [[nodiscard]] Flow start(scheduler::DatasetSpec spec, std::vector<ShownPtr> inputs);
  /// The caller sees to `clustered` if the operator makes other rows.
  void append(Flow& flow, Operator added, std::string text, const ShownPtr& other_input = {});
  void project(Flow& flow, std::span<const NamedExpr> columns);
  /// Leaves it with just these columns, in this order.
  void select(Flow& flow, const Attributes& columns);
  /// The columns that hold these expressions, which are added where they are not columns yet.
  [[nodiscard]] ColumnIds as_columns(Flow& flow, const Exprs& exprs);
  [[nodiscard]] SortColumns as_columns(Flow& flow, std::span<const SortKey> keys);

  /// Its rows are Batches.
  [[nodiscard]] DatasetPtr close(Flow flow);
  /// Carries on from such a dataset.
  [[nodiscard]] Flow resume(const DatasetPtr& dataset, Attributes columns, std::string text,
                            std::vector<ShownPtr> inputs);
  /// The flows' partitions one after another. Their columns match `columns` by position.
  [[nodiscard]] Flow concatenate(std::vector<Flow> flows, Attributes columns, std::string text);

  [[nodiscard]] Shuffled shuffle(Flow flow, op::Exchange exchange, SizeGuess guess);
  /// Stores the rows where they are, in order.
  [[nodiscard]] Shuffled keep(Flow flow, SizeGuess guess);
  /// Runs the shuffle, if it has not run, and finds its true sizes.
  void measure(Shuffled& shuffled) const;
  [[nodiscard]] std::uint32_t partitions_for(double bytes) const;

  enum class Tasks : std::uint8_t {
    one,
    each_partition,
    by_size,     ///< small neighbouring partitions share one
    regardless,  ///< the same, but a partition may be split too
  };
  [[nodiscard]] Flow read(const Shuffled& shuffled, Tasks tasks = Tasks::by_size);

 private:
  Context& context_;
  const QueryOptions& options_;
  const Gauges& gauges_;
  bool runs_;
  unsigned stages_ = 0;
  std::uint32_t next_gauge_ = 0;
};

/// A task takes neighbouring partitions until it has this many bytes, which still fit the processor's cache.
inline constexpr std::uint64_t kTaskBytes = 512 * kKiB;

[[nodiscard]] std::string describe(const SortColumns& keys, const Attributes& columns, bool with_order = true);

}  // namespace sluice::sql
