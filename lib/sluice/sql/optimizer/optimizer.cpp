#include "sluice/sql/optimizer/optimizer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "sluice/sql/foreign/extract_foreign_calls.hpp"
#include "sluice/sql/optimizer/rules.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace optimizer {
namespace {

constexpr std::size_t kMostDepth = 2000;

PlanPtr simplify_expressions(const PlanPtr& root, const Environment& environment) {
  const auto simplify = [&](const ExprPtr& expr) {
    if (expr->is_column() || expr->is_literal()) return expr;
    return rewrite(expr, [&](const ExprPtr& part) { return simplify_booleans(fold_constants(part, environment)); });
  };
  return rewrite_plan(root, [&](const PlanPtr& plan) {
    // Looking is much cheaper than copying a wide node.
    bool changes = false;
    for_each_expr(plan->node, [&](const ExprPtr& expr) { changes = changes || simplify(expr) != expr; });
    return changes ? make_plan(map_exprs(plan->node, simplify), plan->inputs) : plan;
  });
}

PlanPtr improved(PlanPtr plan, const Environment& environment) {
  plan = prune_columns(inline_reuses(plan));
  // A predicate that has moved may fold, empty a relation or make a join inner, and that lets others move.
  constexpr int kRounds = 3;
  for (int round = 0; round < kRounds; ++round) {
    plan = propagate_empty_relations(simplify_expressions(collapse_projections(plan), environment));
    plan = push_predicates(narrow_outer_joins(plan));
    if (round == 0) plan = filter_reuses(plan);
  }
  plan = propagate_empty_relations(simplify_expressions(plan, environment));
  plan = push_limits(drop_needless_sorts(inline_reuses(plan)));
  plan = push_aggregates(order_joins(self_joins_to_windows(aggregate_panes(plan, environment))), environment);
  return share_subexpressions(collapse_projections(prune_columns(plan)));
}

/// The rules and the planner recurse, so this one does not.
void check_depth(const PlanPtr& root) {
  std::vector<const Plan*> level = {root.get()};
  for (std::size_t depth = 0; !level.empty(); ++depth) {
    if (depth > kMostDepth)
      refuse(fmt::format("a plan more than {} steps deep (checkpoint it part of the way)", kMostDepth));
    for (const Plan* plan : std::exchange(level, {}))
      for (const PlanPtr& input : plan->inputs) level.push_back(input.get());
  }
}

bool same_attribute(const Attribute& a, const Attribute& b) {
  return a.id == b.id && a.name == b.name && a.nullable == b.nullable;
}

}  // namespace
}  // namespace optimizer

PlanPtr optimize(const PlanPtr& plan, const Environment& environment, bool improve) {
  using namespace optimizer;
  check_depth(plan);
  PlanPtr result = merge_sessions(remove_subqueries(plan, environment), environment);
  result = split_distinct_aggregations(group_windows_by_start(result), environment);
  if (improve) result = improved(std::move(result), environment);
  result = extract_foreign_calls(result);
  if (std::ranges::equal(result->output, plan->output, same_attribute)) return result;
  return make_plan(node::Project{passed_on(plan->output)}, {result});
}

}  // namespace sluice::sql
