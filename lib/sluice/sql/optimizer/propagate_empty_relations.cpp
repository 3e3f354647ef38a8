// Replaces what can have no rows with an empty relation, and simplifies what reads one.
#include <algorithm>

#include "sluice/sql/optimizer/rules.hpp"

namespace sluice::sql::optimizer {
namespace {

bool is_empty(const PlanPtr& plan) {
  const auto* values = plan->as<node::Values>();
  return values != nullptr && values->rows.empty();
}

bool never_holds(const ExprPtr& condition) {
  return std::ranges::any_of(conjuncts_of(condition),
                             [](const ExprPtr& term) { return is_false(term) || is_null(term); });
}

PlanPtr simplify_join(const PlanPtr& plan, const node::Join& join) {
  if (!is_empty(plan->inputs[0]) && !is_empty(plan->inputs[1]) && !never_holds(join.condition)) return plan;
  const auto survives = [&](std::size_t side) {
    return keeps_unmatched(join.type, side) && !is_empty(plan->inputs[side]);
  };
  if (survives(0) == survives(1)) return survives(0) ? plan : no_rows(plan->output);
  const std::size_t kept = survives(0) ? 0 : 1;
  Substitution padding;
  for (const Attribute& column : plan->inputs[1 - kept]->output) padding.emplace(column.id, literal(column.type, {}));
  if (join.type == JoinType::exists) padding.emplace(join.exists.id, boolean_literal(false));
  return selected(plan->inputs[kept], plan->output, padding);
}

PlanPtr simplify_union(const PlanPtr& plan) {
  std::vector<PlanPtr> inputs;
  for (const PlanPtr& input : plan->inputs)
    if (!is_empty(input)) append(inputs, input->as<node::Union>() != nullptr ? input->inputs : std::vector{input});
  if (inputs.size() > 1) return with_inputs(plan, std::move(inputs));
  return inputs.empty() ? no_rows(plan->output) : renamed(inputs[0], plan->output);
}

PlanPtr propagate(const PlanPtr& plan) {
  if (const auto* join = plan->as<node::Join>()) return simplify_join(plan, *join);
  if (plan->as<node::Union>() != nullptr) return simplify_union(plan);
  if (const auto* filter = plan->as<node::Filter>()) {
    if (is_true(filter->condition)) return plan->inputs[0];
    if (never_holds(filter->condition)) return no_rows(plan->output);
  }
  if (const auto* limit = plan->as<node::Limit>(); limit != nullptr && limit->count == 0) return no_rows(plan->output);
  if (const auto* aggregate = plan->as<node::Aggregate>(); aggregate != nullptr && aggregate->keys.empty()) return plan;
  if (plan->as<node::Custom>() != nullptr) return plan;
  return !plan->inputs.empty() && is_empty(plan->inputs[0]) ? no_rows(plan->output) : plan;
}

}  // namespace

PlanPtr propagate_empty_relations(const PlanPtr& plan) { return rewrite_plan(plan, &propagate); }

}  // namespace sluice::sql::optimizer
