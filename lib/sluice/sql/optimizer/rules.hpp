// The optimizer's rules, each in the file of its name. Each keeps the ids and the order of its plan's output.
#pragma once
#include "sluice/sql/optimizer/rewriting.hpp"

namespace sluice::sql::optimizer {

// What the planner needs.

[[nodiscard]] PlanPtr remove_subqueries(const PlanPtr& plan, const Environment& environment);
[[nodiscard]] PlanPtr merge_sessions(const PlanPtr& plan, const Environment& environment);
/// Which of an Aggregate's keys is a session, if any.
[[nodiscard]] std::optional<std::size_t> session_key(const Plan& plan);
[[nodiscard]] PlanPtr split_distinct_aggregations(const PlanPtr& plan, const Environment& environment);

// Improvements, of plans that have been through those. The first two look only at an expression's root.

[[nodiscard]] ExprPtr fold_constants(const ExprPtr& expr, const Environment& environment);
[[nodiscard]] ExprPtr simplify_booleans(const ExprPtr& expr);

[[nodiscard]] PlanPtr inline_reuses(const PlanPtr& plan);
[[nodiscard]] PlanPtr filter_reuses(const PlanPtr& plan);
[[nodiscard]] PlanPtr collapse_projections(const PlanPtr& plan);
[[nodiscard]] PlanPtr push_predicates(const PlanPtr& plan);
[[nodiscard]] PlanPtr narrow_outer_joins(const PlanPtr& plan);
[[nodiscard]] PlanPtr propagate_empty_relations(const PlanPtr& plan);
[[nodiscard]] PlanPtr drop_needless_sorts(const PlanPtr& plan);
[[nodiscard]] PlanPtr push_limits(const PlanPtr& plan);
[[nodiscard]] PlanPtr self_joins_to_windows(const PlanPtr& plan);
[[nodiscard]] PlanPtr order_joins(const PlanPtr& plan);
[[nodiscard]] PlanPtr push_aggregates(const PlanPtr& plan, const Environment& environment);
[[nodiscard]] PlanPtr group_windows_by_start(const PlanPtr& plan);
[[nodiscard]] PlanPtr aggregate_panes(const PlanPtr& plan, const Environment& environment);
[[nodiscard]] PlanPtr prune_columns(const PlanPtr& plan);
[[nodiscard]] PlanPtr share_subexpressions(const PlanPtr& plan);

}  // namespace sluice::sql::optimizer
