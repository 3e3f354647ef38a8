// Aggregates one side of a join before it is joined, where that leaves the join far fewer rows.
#include <algorithm>

#include "sluice/sql/optimizer/cardinality.hpp"
#include "sluice/sql/optimizer/roll_up.hpp"
#include "sluice/sql/optimizer/rules.hpp"

namespace sluice::sql::optimizer {
namespace {

constexpr double kLeastRowsInGroup = 4;

/// It will also see rows that have no match, so it must not fail on them. Padding must count as no row at all.
bool can_move(const Aggregation& aggregation, const ColumnSet& side, bool padded) {
  const Expr& call = *aggregation.call;
  if (!can_roll_up(aggregation) || aggregation.filter || call.args.size() != 1) return false;
  const ExprPtr& arg = call.args[0];
  const bool may_overflow =
      arg->type.is(TypeId::int64) || (call.type.is(TypeId::decimal) && call.type.precision() == kMostDigits);
  return reads_within(arg, side) && is_harmless(arg) && (!padded || arg->is_column()) &&
         !(call.name == "sum" && may_overflow);
}

/// Null if it cannot be done, or would not pay.
PlanPtr aggregate_early(const PlanPtr& plan, const PlanPtr& join, std::size_t side, Cardinality& cardinality,
                        const Environment& environment) {
  const node::Aggregate& original = *plan->as<node::Aggregate>();
  const PlanPtr& input = join->inputs[side];
  const ColumnSet columns = ids_of(input->output);
  const bool padded = pads(join->as<node::Join>()->type, side);
  const auto moves = [&](const Aggregation& aggregation) { return can_move(aggregation, columns, padded); };
  if (!std::ranges::all_of(original.aggregations, moves)) return {};

  ColumnSet read;
  for_each_expr(join->node, [&read](const ExprPtr& condition) { add_columns(condition, read); });
  for (const NamedExpr& key : original.keys) add_columns(key.expr, read);
  node::Aggregate lower;
  for (const Attribute& column : input->output) {
    if (!read.contains(column.id)) continue;
    if (column.type.is_float() || column.type.is_nested() || !column.type.is_orderable()) return {};
    lower.keys.push_back(pass_on(column));
  }
  if (lower.keys.empty()) return {};
  const double rows = cardinality.rows(input);
  const double groups = cardinality.rows(make_plan(lower, {input}));
  // A join that drops most rows is better done first, and few groups are cheaper to make than many.
  if (groups * kLeastRowsInGroup > rows || 2 * cardinality.rows(join) < rows || groups > 2 * cardinality.rows(plan))
    return {};

  node::Aggregate upper{original.keys, {}};
  Substitution results;
  for (const Aggregation& aggregation : original.aggregations) {
    const Attribute part = new_attribute(aggregation.attribute.name, aggregation.attribute.type);
    lower.aggregations.push_back({part, aggregation.call});
    results.emplace(aggregation.attribute.id, roll_up(aggregation.call, reference(part), upper, environment));
  }
  std::vector<PlanPtr> sides = join->inputs;
  sides[side] = make_plan(std::move(lower), {input});
  return selected(make_plan(std::move(upper), {with_inputs(join, std::move(sides))}), plan->output, results);
}

}  // namespace

PlanPtr push_aggregates(const PlanPtr& plan, const Environment& environment) {
  Cardinality cardinality;
  return rewrite_plan(plan, [&](const PlanPtr& part) {
    if (part->as<node::Aggregate>() == nullptr || !is_deterministic_node(*part)) return part;
    PlanPtr below = part->inputs[0];
    while (below->as<node::Project>() != nullptr &&
           std::ranges::all_of(below->as<node::Project>()->columns, is_passed_on))
      below = below->inputs[0];
    const auto* join = below->as<node::Join>();
    if (join == nullptr || (join->type != JoinType::inner && join->type != JoinType::left) ||
        !is_deterministic_node(*below))
      return part;
    for (std::size_t side = 0; side < 2; ++side)
      if (PlanPtr early = aggregate_early(part, below, side, cardinality, environment)) return early;
    return part;
  });
}

}  // namespace sluice::sql::optimizer
