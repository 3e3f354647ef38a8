#include "sluice/sql/functions/evaluator.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/functions/row_kernel.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

/// A kernel and the evaluators of its arguments.
class Application {
 public:
  Application(const Expr& call, const Compiler& compiler, Kernel kernel)
      : kernel_(std::move(kernel)), type_(call.type), deterministic_(function_of(call).deterministic) {
    arguments_.reserve(call.args.size());
    for (const ExprPtr& arg : call.args) arguments_.push_back(compiler.compile(arg));
    if (std::ranges::count_if(call.args, [](const ExprPtr& arg) { return !arg->is_literal(); }) == 1)
      varying_ =
          std::ranges::find_if(call.args, [](const ExprPtr& arg) { return !arg->is_literal(); }) - call.args.begin();
  }

  VectorPtr operator()(const Batch& batch) {
    if (batch.rows == 0) return VectorBuilder(type_).finish();
    std::vector<VectorPtr> args;
    args.reserve(arguments_.size());
    for (const Evaluator& argument : arguments_) args.push_back(argument(batch));
    if (deterministic_) {
      if (std::ranges::all_of(args, &Vector::is_constant)) return repeat(run_on(args, 1), 0, batch.rows);
      if (varying_ && args[*varying_]->is_dictionary())
        if (VectorPtr result = by_dictionary(args)) return result;
    }
    for (VectorPtr& arg : args) arg = without_dictionary(arg);
    return kernel_(args, batch.rows);
  }

 private:
  /// With its constants made that long.
  VectorPtr run_on(std::vector<VectorPtr> args, std::size_t rows) const {
    for (VectorPtr& arg : args)
      if (arg->is_constant()) arg = repeat(arg, 0, rows);
    return kernel_(args, rows);
  }

  /// Null if the rows are better computed one by one.
  VectorPtr by_dictionary(const std::vector<VectorPtr>& args) {
    const VectorPtr& dictionary = args[*varying_];
    if (dictionary->base != base_) {
      base_ = dictionary->base;
      results_ = nullptr;
      rows_seen_ = 0;
      failed_ = false;
    }
    // Waiting until as many rows have come as it has entries at most doubles the work.
    rows_seen_ += dictionary->size;
    if (!results_ && !failed_ && rows_seen_ >= base_->size) {
      std::vector<VectorPtr> entries = args;
      entries[*varying_] = base_;
      try {
        results_ = flatten(run_on(std::move(entries), base_->size));
      } catch (const std::exception&) {
        failed_ = true;  // perhaps on an entry that no row has
      }
    }
    if (!results_) return nullptr;
    NewVector result = alias(dictionary);
    result->type = results_->type;
    result->base = results_;
    return result;
  }

  Kernel kernel_;
  Type type_;
  bool deterministic_;
  std::vector<Evaluator> arguments_;
  std::optional<std::size_t> varying_;  // the one argument that is no literal
  VectorPtr base_;
  VectorPtr results_;
  std::size_t rows_seen_ = 0;
  bool failed_ = false;
};

}  // namespace

std::size_t Compiler::position_of(ColumnId id) const {
  const auto found = std::ranges::find(layout_, id);
  if (found == layout_.end())
    throw InternalError(fmt::format("an expression reads column #{}, which its input lacks", id));
  return static_cast<std::size_t>(found - layout_.begin());
}

Evaluator Compiler::compile(const ExprPtr& expr) const {
  if (expr->is_column())
    return [position = position_of(expr->id)](const Batch& batch) { return batch.columns[position]; };
  if (expr->is_literal()) {
    return [first = make_constant(expr->type, expr->value, 1), last = VectorPtr()](const Batch& batch) mutable {
      if (!last || last->size != batch.rows) last = repeat(first, 0, batch.rows);
      return last;
    };
  }
  if (expr->kind != Expr::Kind::call || !function_of(*expr).compile)
    throw InternalError(fmt::format("{} cannot be evaluated a row at a time", expr->name));
  return function_of(*expr).compile(*expr, *this);
}

Evaluator Compiler::apply(const Expr& call, Kernel kernel) const { return Application(call, *this, std::move(kernel)); }

PartialEvaluator::PartialEvaluator(const Compiler& compiler, const ExprPtr& expr) {
  std::vector<ColumnId> ids;
  add_columns_of(expr, ids);
  positions_.reserve(ids.size());
  for (const ColumnId id : ids) positions_.push_back(compiler.position_of(id));
  evaluate_ = compiler.over(std::move(ids)).compile(expr);
}

VectorPtr PartialEvaluator::operator()(const Batch& batch, Selection rows) const {
  Batch part{{}, rows.size()};
  part.columns.reserve(positions_.size());
  for (const std::size_t position : positions_)
    part.columns.push_back(rows.size() == batch.rows ? batch.columns[position] : take(batch.columns[position], rows));
  return evaluate_(part);
}

Value evaluate_constant(const ExprPtr& expr, const Environment& environment) {
  return expr->is_literal() ? expr->value : value_at(*Compiler({}, environment).compile(expr)({{}, 1}), 0);
}

NewVector strict_result(const Type& type, Arguments args, std::size_t rows) {
  NewVector out = make_vector(type, rows);
  for (const VectorPtr& arg : args) {
    const std::uint8_t* const theirs = arg->nulls;
    if (theirs == nullptr || (arg->is_constant() && theirs[0] == 0)) continue;
    std::uint8_t* const nulls = out->writable_nulls();
    if (arg->is_constant())
      std::memset(nulls, 1, rows);
    else
      for (std::size_t row = 0; row < rows; ++row) nulls[row] |= theirs[row];
  }
  if (out->nulls != nullptr) std::memset(out->data, 0, rows * width_of(type.physical()));
  return out;
}

}  // namespace sluice::sql
