// Merges a projection with the one below it, unless that would compute something twice or nest too deeply.
#include <algorithm>

#include "sluice/sql/functions/function.hpp"
#include "sluice/sql/optimizer/rules.hpp"

namespace sluice::sql::optimizer {
namespace {

/// The largest expression that is put inside another.
constexpr std::size_t kMostInlinedNodes = 100;

bool can_inline(const Substitution& definitions, const node::Project& upper) {
  ColumnSet used;
  bool can = true;
  const auto use = [&](const ExprPtr& part, bool nested) {
    const auto found = part->is_column() ? definitions.find(part->id) : definitions.end();
    if (found == definitions.end() || found->second->is_column() || found->second->is_literal()) return;
    can = can && used.insert(part->id).second &&
          (!nested || (is_deterministic(found->second) && size_of(found->second) <= kMostInlinedNodes));
  };
  for (const NamedExpr& column : upper.columns) {
    if (column.expr->is_column())
      use(column.expr, false);
    else
      for_each_node(column.expr, [&](const ExprPtr& part) { use(part, true); });
  }
  return can;
}

PlanPtr collapse(const PlanPtr& plan) {
  const auto* upper = plan->as<node::Project>();
  if (upper == nullptr) return plan;
  const PlanPtr& input = plan->inputs[0];
  if (std::ranges::all_of(upper->columns, is_passed_on) &&
      std::ranges::equal(plan->output, input->output, {}, &Attribute::id, &Attribute::id))
    return input;
  const auto* lower = input->as<node::Project>();
  if (lower == nullptr) return plan;
  const Substitution definitions = definitions_of(lower->columns);
  if (!can_inline(definitions, *upper)) return plan;
  return collapse(make_plan(substitute(plan->node, definitions), input->inputs));
}

}  // namespace

PlanPtr collapse_projections(const PlanPtr& plan) { return rewrite_plan(plan, &collapse); }

}  // namespace sluice::sql::optimizer
