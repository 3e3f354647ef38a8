// Aggregates over sliding windows a pane at a time, a pane being a stretch of time in which no window starts or ends.
// Then the panes' states are copied for each window, and not the rows.
#include <algorithm>
#include <numeric>

#include "sluice/sql/functions/aggregate_states.hpp"
#include "sluice/sql/functions/time_windows.hpp"
#include "sluice/sql/optimizer/rules.hpp"

namespace sluice::sql::optimizer {
namespace {

PlanPtr by_panes(const PlanPtr& plan, const PlanPtr& copies, const Environment& environment) {
  const node::Aggregate& original = *plan->as<node::Aggregate>();
  node::Generate generate = *copies->as<node::Generate>();
  const ColumnSet start{generate.made[0].id};

  node::Aggregate lower;
  node::Aggregate upper;
  for (const NamedExpr& key : original.keys) {
    if (reads_any(key.expr, start) && !reads_within(key.expr, start)) return plan;
    upper.keys.push_back({key.attribute, reads_any(key.expr, start) ? key.expr : key_for(key.expr, lower)});
  }
  Substitution results;
  for (const auto& [result, call, distinct, filter] : original.aggregations) {
    if (!ignores_order(*call) || reads_any(call, start) || (filter && reads_any(filter, start))) return plan;
    const ExprPtr state = state_of(call, environment);
    const Attribute of_pane = new_attribute(result.name, state->type, false);
    const Attribute of_window = new_attribute(result.name, state->type, false);
    lower.aggregations.push_back({of_pane, state, false, filter});
    upper.aggregations.push_back({of_window, merge_states(call, reference(of_pane))});
    results.emplace(result.id, finish_state(call, reference(of_window)));
  }

  const ExprPtr time = generate.rows->args[0];
  const WindowSpacing spacing = spacing_of(*generate.rows);
  const std::int64_t pane = std::gcd(spacing.length, spacing.slide);
  const Value panes = spacing_value({pane, pane, spacing.offset % pane});
  generate.rows =
      with_args(generate.rows, {key_for(make_call("window_start", time->type, {time}, false, panes), lower)});
  PlanPtr rows = make_plan(std::move(lower), {filtered(copies->inputs[0], {predicate("isnotnull", {time})})});
  rows = make_plan(std::move(upper), {make_plan(std::move(generate), {rows})});
  return selected(rows, plan->output, results);
}

}  // namespace

PlanPtr aggregate_panes(const PlanPtr& plan, const Environment& environment) {
  return rewrite_plan(plan, [&](const PlanPtr& part) {
    if (part->as<node::Aggregate>() == nullptr || !is_deterministic_node(*part)) return part;
    PlanPtr below = part->inputs[0];
    while (below->as<node::Project>() != nullptr &&
           std::ranges::all_of(below->as<node::Project>()->columns, is_passed_on))
      below = below->inputs[0];
    const auto* generate = below->as<node::Generate>();
    const bool slides =
        generate != nullptr && generate->rows->is_call("window_starts") && is_deterministic_node(*below);
    return slides ? by_panes(part, below, environment) : part;
  });
}

}  // namespace sluice::sql::optimizer
