// Moves foreign calls out of their nodes' expressions, into steps beneath those nodes. As in Spark, a call is then made
// for every row that reaches its node, even in a branch that the row does not take.
#include "sluice/sql/foreign/extract_foreign_calls.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "sluice/sql/foreign/foreign_step.hpp"
#include "sluice/sql/optimizer/rewriting.hpp"

namespace sluice::sql::optimizer {
namespace {

/// One in a lambda does not count, as it has to stay there.
bool calls_foreign(const ExprPtr& expr) {
  return expr->kind == Expr::Kind::call && (is_foreign_call(*expr) || std::ranges::any_of(expr->args, calls_foreign));
}

bool calls_foreign(const Node& node) {
  bool found = false;
  for_each_expr(node, [&found](const ExprPtr& expr) { found = found || calls_foreign(expr); });
  return found;
}

/// The calls that one step makes: the first that is met, and all that can run with it.
class CallLayer {
 public:
  /// With columns in the place of those calls.
  ExprPtr take_from(const ExprPtr& expr) {
    if (expr->kind != Expr::Kind::call) return expr;
    Exprs args = expr->args;
    for (ExprPtr& arg : args) arg = take_from(arg);
    ExprPtr call = args == expr->args ? expr : with_args(expr, std::move(args));
    if (!is_foreign_call(*call) || !std::ranges::all_of(call->args, [this](auto& arg) { return is_at_hand(arg); }))
      return call;
    for (const NamedExpr& known : calls_)
      if (same_expr(*known.expr, *call) && is_deterministic(call)) return reference(known.attribute);
    const ForeignFunction function = *ForeignFunction::of(call->value);
    if (!calls_.empty() && (function.family == 0 || function.family != family_)) return call;
    family_ = function.family;
    results_.insert(calls_.emplace_back(named(function.name, call)).attribute.id);
    return reference(calls_.back().attribute);
  }

  /// Its output is `kept`, and the results.
  [[nodiscard]] PlanPtr step_over(const PlanPtr& input, Attributes kept) const {
    Exprs arguments;
    std::vector<std::vector<std::size_t>> positions;
    for (const NamedExpr& call : calls_) {
      positions.emplace_back();
      for (const ExprPtr& arg : call.expr->args) positions.back().push_back(is_result(arg) ? 0 : place(arg, arguments));
    }

    ForeignWork work{.kept = kept.size()};
    std::vector<NamedExpr> columns = passed_on(kept);
    for (const ExprPtr& argument : arguments) {
      columns.push_back(named("argument", argument));
      work.argument_types.push_back(argument->type);
    }
    std::vector<std::string> names;
    for (auto&& [call, own] : std::views::zip(calls_, positions)) {
      for (auto&& [arg, position] : std::views::zip(call.expr->args, own))
        if (is_result(arg)) position = arguments.size() + index_of(arg->id);
      ForeignFunction function = *ForeignFunction::of(call.expr->value);
      work.run = function.run;
      work.calls.push_back({std::move(function.closure), call.expr->type, own, std::move(function.keywords)});
      names.push_back(function.name);
      kept.push_back(call.attribute);
    }
    return make_plan(node::Custom{foreign_step(fmt::format("EvalForeign {}", fmt::join(names, ", ")), std::move(work)),
                                  std::move(kept)},
                     {make_plan(node::Project{std::move(columns)}, {input})});
  }

 private:
  [[nodiscard]] bool is_result(const ExprPtr& expr) const { return expr->is_column() && results_.contains(expr->id); }
  [[nodiscard]] bool is_at_hand(const ExprPtr& argument) const {
    return is_result(argument) || (!calls_foreign(argument) && !reads_any(argument, results_));
  }
  [[nodiscard]] std::size_t index_of(ColumnId result) const {
    const auto id_of = [](const NamedExpr& call) { return call.attribute.id; };
    return static_cast<std::size_t>(std::ranges::find(calls_, result, id_of) - calls_.begin());
  }
  static std::size_t place(const ExprPtr& argument, Exprs& arguments) {
    if (is_deterministic(argument))
      for (std::size_t i = 0; i < arguments.size(); ++i)
        if (same_expr(*arguments[i], *argument)) return i;
    arguments.push_back(argument);
    return arguments.size() - 1;
  }

  std::vector<NamedExpr> calls_;
  ColumnSet results_;
  std::uint64_t family_ = 0;
};

PlanPtr extracted(Node node, PlanPtr input) {
  const bool makes_all = std::holds_alternative<node::Project>(node) || std::holds_alternative<node::Aggregate>(node) ||
                         std::holds_alternative<node::Expand>(node);
  while (calls_foreign(node)) {
    CallLayer layer;
    node = map_exprs(std::move(node), [&layer](const ExprPtr& expr) { return layer.take_from(expr); });
    ColumnSet wanted = makes_all ? ColumnSet() : ids_of(input->output);
    for_each_expr(node, [&wanted](const ExprPtr& expr) { add_columns(expr, wanted); });
    Attributes kept;
    for (const Attribute& column : input->output)
      if (wanted.erase(column.id) > 0) kept.push_back(column);
    input = layer.step_over(input, std::move(kept));
  }
  return make_plan(std::move(node), {std::move(input)});
}

/// A call sees only the rows that pass the terms before its own. Other terms go first if they cannot tell.
PlanPtr extracted_by_term(const node::Filter& filter, PlanPtr input) {
  Exprs first;
  Exprs later;
  const bool may_reorder = is_deterministic(filter.condition);
  for (const ExprPtr& term : conjuncts_of(filter.condition))
    (!calls_foreign(term) && (later.empty() || (may_reorder && cannot_fail(term))) ? first : later).push_back(term);
  input = filtered(input, std::move(first));
  for (const ExprPtr& term : later) input = extracted(node::Filter{term}, input);
  return input;
}

}  // namespace

PlanPtr extract_foreign_calls(const PlanPtr& root) {
  return rewrite_plan(root, [](const PlanPtr& plan) {
    if (plan->inputs.size() != 1 || !calls_foreign(plan->node)) return plan;
    const auto* const filter = plan->as<node::Filter>();
    return selected(
        filter != nullptr ? extracted_by_term(*filter, plan->inputs[0]) : extracted(plan->node, plan->inputs[0]),
        plan->output);
  });
}

}  // namespace sluice::sql::optimizer
