// Aggregates rows before they are joined, or copied for grouping sets, where that leaves far fewer of them.
#include <algorithm>

#include "sluice/sql/optimizer/cardinality.hpp"
#include "sluice/sql/optimizer/roll_up.hpp"
#include "sluice/sql/optimizer/rules.hpp"

namespace sluice::sql::optimizer {
namespace {

constexpr double kLeastRowsInGroup = 4;

/// Values that fall in one group cannot be told apart.
bool can_group_by(const Type& type) { return !type.is_float() && !type.is_nested() && type.is_orderable(); }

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
    if (!can_group_by(column.type)) return {};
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

/// For grouping sets: the finest groups are made first, and only they are copied. Null as above.
PlanPtr aggregate_before_expanding(const PlanPtr& plan, const PlanPtr& below, Cardinality& cardinality,
                                   const Environment& environment) {
  const node::Aggregate& original = *plan->as<node::Aggregate>();
  const node::Expand& expand = *below->as<node::Expand>();
  const Substitution unvaried = unvaried_columns(expand);
  const PlanPtr& input = below->inputs[0];
  const ColumnSet columns = ids_of(input->output);
  ColumnSet grouped;
  for (const NamedExpr& key : original.keys) add_columns(key.expr, grouped);

  node::Aggregate lower;
  node::Expand copies{{}, std::vector<Exprs>(expand.projections.size())};
  for (std::size_t i = 0; i < expand.output.size(); ++i) {
    if (!grouped.contains(expand.output[i].id)) continue;
    copies.output.push_back(expand.output[i]);
    for (std::size_t set = 0; set < expand.projections.size(); ++set) {
      const ExprPtr& expr = expand.projections[set][i];
      if (!can_group_by(expr->type)) return {};
      copies.projections[set].push_back(expr->is_literal() ? expr : key_for(expr, lower));
    }
  }
  if (lower.keys.empty() || cardinality.rows(make_plan(lower, {input})) * kLeastRowsInGroup > cardinality.rows(input))
    return {};

  node::Aggregate upper{original.keys, {}};
  Substitution results;
  for (const Aggregation& aggregation : original.aggregations) {
    const ExprPtr call = substitute(aggregation.call, unvaried);
    if (!can_roll_up(aggregation) || aggregation.filter || !reads_within(call, columns)) return {};
    const Attribute part = new_attribute(aggregation.attribute.name, aggregation.attribute.type);
    lower.aggregations.push_back({part, call});
    for (Exprs& projection : copies.projections) projection.push_back(reference(part));
    const Attribute& copy = copies.output.emplace_back(new_attribute(part.name, part.type));
    results.emplace(aggregation.attribute.id, roll_up(call, reference(copy), upper, environment));
  }
  const PlanPtr rows = make_plan(std::move(copies), {make_plan(std::move(lower), {input})});
  return selected(make_plan(std::move(upper), {rows}), plan->output, results);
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
    if (!is_deterministic_node(*below)) return part;
    if (below->as<node::Expand>() != nullptr)
      if (PlanPtr early = aggregate_before_expanding(part, below, cardinality, environment)) return early;
    const auto* join = below->as<node::Join>();
    if (join == nullptr || (join->type != JoinType::inner && join->type != JoinType::left)) return part;
    for (std::size_t side = 0; side < 2; ++side)
      if (PlanPtr early = aggregate_early(part, below, side, cardinality, environment)) return early;
    return part;
  });
}

}  // namespace sluice::sql::optimizer
