// Stops an outer join from making the padded rows that a filter or a join above it would drop.
#include <algorithm>

#include "sluice/sql/functions/function.hpp"
#include "sluice/sql/optimizer/rules.hpp"

namespace sluice::sql::optimizer {
namespace {

bool is_null_if(const ExprPtr& expr, const ColumnSet& nulls) {
  if (expr->kind != Expr::Kind::call) return expr->is_column() ? nulls.contains(expr->id) : is_null(expr);
  const auto null_too = [&](const ExprPtr& arg) { return is_null_if(arg, nulls); };
  if (expr->name == "in") return null_too(expr->args[0]);
  if (expr->name == "coalesce" || expr->name == "and" || expr->name == "or")
    return std::ranges::all_of(expr->args, null_too);
  return function_of(*expr).strict && std::ranges::any_of(expr->args, null_too);
}

/// Whether it cannot be true when all those columns are null.
bool rejects(const ExprPtr& term, const ColumnSet& nulls) {
  const auto rejects_too = [&](const ExprPtr& arg) { return rejects(arg, nulls); };
  if (term->is_call("and")) return std::ranges::any_of(term->args, rejects_too);
  if (term->is_call("or")) return std::ranges::all_of(term->args, rejects_too);
  return is_null_if(term->is_call("isnotnull") ? term->args[0] : term, nulls);
}

/// Rows of `plan` for which one of `terms` cannot be true have no effect on the query.
PlanPtr narrow(const PlanPtr& plan, Exprs terms) {
  if (!terms.empty() && !is_deterministic_node(*plan)) terms.clear();
  if (const auto* original = plan->as<node::Join>()) {
    node::Join join = *original;
    const auto still_pads = [&](std::size_t side) {
      if (!pads(join.type, side)) return false;
      const ColumnSet nulls = ids_of(plan->inputs[side]->output);
      return std::ranges::none_of(terms, [&](const ExprPtr& term) { return rejects(term, nulls); });
    };
    if (join.type == JoinType::left || keeps_unmatched(join.type, 1))
      join.type = still_pads(0) ? (still_pads(1) ? JoinType::full : JoinType::right)
                                : (still_pads(1) ? JoinType::left : JoinType::inner);
    std::vector<PlanPtr> inputs;
    for (std::size_t side = 0; side < 2; ++side) {
      Exprs below = pads(join.type, side) ? Exprs{} : terms;
      if (!keeps_unmatched(join.type, side)) append(below, conjuncts_of(join.condition));
      inputs.push_back(narrow(plan->inputs[side], std::move(below)));
    }
    return join.type == original->type ? with_inputs(plan, std::move(inputs)) : make_plan(join, std::move(inputs));
  }
  if (const auto* filter = plan->as<node::Filter>()) {
    append(terms, conjuncts_of(filter->condition));
  } else if (const auto* project = plan->as<node::Project>(); project != nullptr && !terms.empty()) {
    Substitution names;
    for (const NamedExpr& column : project->columns)
      if (column.expr->is_column() && !is_passed_on(column)) names.emplace(column.attribute.id, column.expr);
    terms = substitute(std::move(terms), names);
  } else {
    terms.clear();
  }
  return map_inputs(plan, [&](const PlanPtr& input) { return narrow(input, terms); });
}

}  // namespace

PlanPtr narrow_outer_joins(const PlanPtr& plan) { return narrow(plan, {}); }

}  // namespace sluice::sql::optimizer
