// Drops sorts whose order nothing above can see, and sort keys that decide nothing.
#include <algorithm>

#include "sluice/sql/optimizer/rules.hpp"

namespace sluice::sql::optimizer {
namespace {

bool ignores_order(const Aggregation& aggregation) {
  const Expr& call = *aggregation.call;
  if (call.name == "sum" || call.name == "avg") return !call.args[0]->type.is_float();
  return call.name == "count" || call.name == "min" || call.name == "max";
}

bool needs_order_of_inputs(const Plan& plan, bool order_is_seen) {
  if (plan.as<node::Project>() != nullptr || plan.as<node::Filter>() != nullptr || plan.as<node::Union>() != nullptr)
    return order_is_seen || !is_deterministic_node(plan);
  if (const auto* aggregate = plan.as<node::Aggregate>())
    return !std::ranges::all_of(aggregate->aggregations, ignores_order);
  if (const auto* sort = plan.as<node::Sort>()) return !sort->global;
  return plan.as<node::Join>() == nullptr;
}

PlanPtr drop(const PlanPtr& plan, bool order_is_seen) {
  const auto* original = plan->as<node::Sort>();
  if (original != nullptr && !original->limit) {
    node::Sort sort{{}, original->global};
    Exprs seen;
    for (const SortKey& key : original->keys) {
      if (key.expr->is_literal() || contains(seen, key.expr)) continue;
      seen.push_back(key.expr);
      sort.keys.push_back(key);
    }
    if (!order_is_seen || sort.keys.empty()) return drop(plan->inputs[0], order_is_seen);
    return make_plan(std::move(sort), {drop(plan->inputs[0], needs_order_of_inputs(*plan, true))});
  }
  const bool needed = needs_order_of_inputs(*plan, order_is_seen);
  return map_inputs(plan, [needed](const PlanPtr& input) { return drop(input, needed); });
}

}  // namespace

PlanPtr drop_needless_sorts(const PlanPtr& plan) { return drop(plan, true); }

}  // namespace sluice::sql::optimizer
