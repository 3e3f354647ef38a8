#include "sluice/streaming/plan/prepare.hpp"

#include <algorithm>

#include "sluice/sql/functions/function.hpp"
#include "sluice/sql/optimizer/rules.hpp"
#include "sluice/streaming/incremental.hpp"
#include "sluice/streaming/plan/event_time.hpp"

namespace sluice::streaming {
namespace {

std::size_t count_stream_scans(const PlanPtr& plan) {
  std::size_t count = 0;
  plans::for_each_plan(plan,
                       [&count](const PlanPtr& part) { count += part->inputs.empty() && is_streaming(part) ? 1 : 0; });
  return count;
}

/// Each batch would count from 0 again.
void refuse_row_ids(const PlanPtr& plan) {
  plans::for_each_plan(plan, [](const PlanPtr& part) {
    sql::for_each_expr(part->node, [&part](const ExprPtr& whole) {
      sql::for_each_node(whole, [&part](const ExprPtr& expr) {
        if (expr->is_call("monotonically_increasing_id") && is_streaming(part))
          refuse_in_stream("monotonically_increasing_id()", "each batch would repeat its numbers; use uuid()");
      });
    });
  });
}

PlanPtr without_subqueries(const PlanPtr& plan) {
  plans::for_each_plan(plan, [](const PlanPtr& part) {
    sql::for_each_expr(part->node, [](const ExprPtr& whole) {
      sql::for_each_node(whole, [](const ExprPtr& expr) {
        if (expr->query && is_streaming(expr->query)) refuse_in_stream("a subquery", "join with the stream instead");
      });
    });
  });
  PlanPtr result = plans::remove_subqueries(plan, {});
  if (count_stream_scans(result) != count_stream_scans(plan))
    refuse_in_stream("a subquery that is correlated in this way", "correlate it by equalities, or write a join");
  return result;
}

/// The time then counts as no constant, so a filter that reads it is not moved to before the state.
PlanPtr with_batch_times(const PlanPtr& plan) {
  const auto change = [](const ExprPtr& expr) {
    return expr->is_call("query_time") ? sql::make_call("batch_time", expr->type, {}, false, expr->value) : expr;
  };
  return sql::make_plan(
      sql::map_exprs(plan->node, [&change](const ExprPtr& whole) { return sql::rewrite(whole, change); }),
      plan->inputs);
}

void add_strict_columns(const ExprPtr& expr, Exprs& columns) {
  if (expr->is_column()) plans::add_once(columns, expr);
  if (expr->kind == sql::Expr::Kind::call && sql::function_of(*expr).strict)
    for (const ExprPtr& arg : expr->args) add_strict_columns(arg, columns);
}

/// Rows that have a null where the condition needs a value are neither kept nor seen by a watermark.
PlanPtr without_null_operands(const PlanPtr& plan, const node::Join& join) {
  Exprs columns;
  for (const ExprPtr& term : sql::conjuncts_of(join.condition)) add_strict_columns(term, columns);
  std::vector<PlanPtr> inputs = plan->inputs;
  for (std::size_t side = 0; side < 2; ++side) {
    if (plans::keeps_unmatched(join.type, side) || !is_streaming(inputs[side])) continue;
    Exprs terms;
    for (const ExprPtr& column : columns)
      if (column->nullable && sql::reads_only(column, inputs[side]->output))
        terms.push_back(plans::predicate("isnotnull", {column}));
    inputs[side] = plans::filtered(inputs[side], std::move(terms));
  }
  return plans::with_inputs(plan, std::move(inputs));
}

EventTimes event_times_in(const PlanPtr& plan) {
  EventTimes below;
  for (const PlanPtr& input : plan->inputs) below.merge(event_times_in(input));
  return event_times_of(*plan, below);
}

PlanPtr with_event_time_as_key(const PlanPtr& plan, node::Aggregate aggregate) {
  const PlanPtr& input = plan->inputs[0];
  const EventTimes times = event_times_in(input);
  if (!only_moment(input->output, times, "a deduplication"))
    refuse_in_stream("dropDuplicatesWithinWatermark with no event time",
                     "call withWatermark first, and keep its column");
  const Attribute& time = *std::ranges::find(input->output, times.begin()->first, &Attribute::id);
  aggregate.keys.push_back(sql::named(time.name, sql::reference(time)));
  return plans::selected(sql::make_plan(std::move(aggregate), {input}), plan->output);
}

PlanPtr prepare_node(const PlanPtr& plan) {
  using enum node::Aggregate::Purpose;
  if (const auto* join = plan->as<node::Join>()) return without_null_operands(plan, *join);
  if (plan->as<node::Reuse>() != nullptr && is_streaming(plan)) return plans::renamed(plan->inputs[0], plan->output);
  const auto* aggregate = plan->as<node::Aggregate>();
  if (aggregate == nullptr) return plan;
  if (!is_streaming(plan)) return plans::merge_sessions(plan, {});
  if (aggregate->purpose == grouping && !plans::session_key(*plan)) return plan;
  return sql::make_plan(
      node::Limit{},
      {aggregate->purpose == deduplication_within_watermark ? with_event_time_as_key(plan, *aggregate) : plan});
}

}  // namespace

PlanPtr prepare(const PlanPtr& analyzed) {
  refuse_row_ids(analyzed);
  PlanPtr plan = plans::rewrite_plan(without_subqueries(analyzed),
                                     [](const PlanPtr& part) { return prepare_node(with_batch_times(part)); });
  plan = plans::group_windows_by_start(plans::push_predicates(plans::narrow_outer_joins(plan)));
  return plans::collapse_projections(plans::prune_columns(plan));
}

}  // namespace sluice::streaming
