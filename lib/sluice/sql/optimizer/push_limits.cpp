// Tells sorts, recursions, unions and outer joins below a limit how few rows are wanted.
#include <algorithm>

#include "sluice/sql/optimizer/rules.hpp"

namespace sluice::sql::optimizer {
namespace {

template <class Limited>
PlanPtr with_limit(const Plan& plan, Limited node, std::uint64_t rows) {
  node.limit = std::min(node.limit.value_or(rows), rows);
  return make_plan(std::move(node), plan.inputs);
}

PlanPtr at_least_first(const PlanPtr& plan, std::uint64_t rows);

PlanPtr cut_each_partition(const PlanPtr& plan, std::uint64_t rows) {
  return make_plan(node::Limit{rows, 0, true}, {at_least_first(plan, rows)});
}

/// A plan that begins with the same `rows` rows, and may lack the others.
PlanPtr at_least_first(const PlanPtr& plan, std::uint64_t rows) {
  if (const auto* sort = plan->as<node::Sort>(); sort != nullptr && sort->global) return with_limit(*plan, *sort, rows);
  if (const auto* recursion = plan->as<node::Recursion>()) return with_limit(*plan, *recursion, rows);
  if (plan->as<node::Project>() != nullptr) return with_inputs(plan, {at_least_first(plan->inputs[0], rows)});
  if (plan->as<node::Union>() != nullptr)
    return map_inputs(plan, [rows](const PlanPtr& input) { return cut_each_partition(input, rows); });
  const auto* join = plan->as<node::Join>();
  if (join == nullptr || (join->type != JoinType::left && join->type != JoinType::right)) return plan;
  std::vector<PlanPtr> inputs = plan->inputs;
  PlanPtr& kept = inputs[join->type == JoinType::left ? 0 : 1];
  kept = cut_each_partition(kept, rows);
  return with_inputs(plan, std::move(inputs));
}

PlanPtr push(const PlanPtr& plan) {
  const auto* limit = plan->as<node::Limit>();
  if (limit == nullptr || limit->per_partition) return plan;
  const PlanPtr& input = plan->inputs[0];
  // A projection is computed only for the rows that are kept.
  if (input->as<node::Project>() != nullptr && is_deterministic_node(*input))
    return with_inputs(input, {push(make_plan(*limit, input->inputs))});
  if (!limit->count) return plan;
  if (const auto* inner = input->as<node::Limit>(); inner != nullptr && !inner->per_partition) {
    const std::uint64_t left = inner->count ? *inner->count - std::min(*inner->count, limit->offset) : *limit->count;
    return push(make_plan(node::Limit{std::min(left, *limit->count), inner->offset + limit->offset}, input->inputs));
  }
  const PlanPtr first = at_least_first(input, *limit->count + limit->offset);
  const auto* sort = first->as<node::Sort>();
  return sort != nullptr && sort->limit && limit->offset == 0 ? first : with_inputs(plan, {first});
}

}  // namespace

PlanPtr push_limits(const PlanPtr& plan) { return rewrite_plan(plan, &push); }

}  // namespace sluice::sql::optimizer
