// Computing an expression for a batch of rows.
#pragma once
#include <functional>

#include "sluice/sql/columns/vector.hpp"
#include "sluice/sql/plan/expr.hpp"
#include "sluice/sql/types/environment.hpp"

namespace sluice::sql {

/// Compiled for one task, and used by its thread alone, so it may keep state from batch to batch.
using Evaluator = std::function<VectorPtr(const Batch&)>;

using Arguments = std::span<const VectorPtr>;
/// Gets its arguments flat or constant, each with `rows` rows, of which there is at least one.
using Kernel = std::function<VectorPtr(Arguments, std::size_t rows)>;

/// Knows which column of a batch is which.
class Compiler {
 public:
  /// `environment` must outlive what is compiled.
  Compiler(std::vector<ColumnId> layout, const Environment& environment, std::uint32_t partition = 0)
      : layout_(std::move(layout)), environment_(environment), partition_(partition) {}

  [[nodiscard]] const std::vector<ColumnId>& layout() const { return layout_; }
  [[nodiscard]] const Environment& environment() const { return environment_; }
  [[nodiscard]] std::uint32_t partition() const { return partition_; }
  [[nodiscard]] std::size_t position_of(ColumnId id) const;
  /// For batches of other columns.
  [[nodiscard]] Compiler over(std::vector<ColumnId> layout) const {
    return {std::move(layout), environment_, partition_};
  }

  /// Its result may have any encoding, and its batch may have no rows.
  [[nodiscard]] Evaluator compile(const ExprPtr& expr) const;
  /// Evaluates the call's arguments, and gives them to `kernel`. If the function is deterministic, it runs once for
  /// arguments that are all constant, and once for each entry of a dictionary that is the only other argument.
  [[nodiscard]] Evaluator apply(const Expr& call, Kernel kernel) const;

 private:
  std::vector<ColumnId> layout_;
  const Environment& environment_;
  std::uint32_t partition_;
};

/// Evaluates an expression for some of a batch's rows, so that it cannot fail on the others.
class PartialEvaluator {
 public:
  PartialEvaluator(const Compiler& compiler, const ExprPtr& expr);
  /// `rows` ascend. The result has a row for each.
  [[nodiscard]] VectorPtr operator()(const Batch& batch, Selection rows) const;

 private:
  std::vector<std::size_t> positions_;
  Evaluator evaluate_;
};

/// Of an expression that reads no column.
[[nodiscard]] Value evaluate_constant(const ExprPtr& expr, const Environment& environment);

}  // namespace sluice::sql
