// Decorrelates by lifting the right side's correlated predicates into the join's condition, where that can be done.
#include "sluice/sql/optimizer/dependent_join.hpp"

#include <algorithm>

#include "sluice/sql/functions/function.hpp"

namespace sluice::sql::optimizer {
namespace {

/// A correlated plan's rows for one outer row are those of `plan` that pass `terms`, with `deferred` computed for them.
struct Lifted {
  PlanPtr plan;
  Exprs terms = {};
  Substitution deferred = {};
};

class Lifter {
 public:
  explicit Lifter(const Attributes& outer) : outer_(ids_of(outer)) {}

  [[nodiscard]] std::optional<Lifted> lift(const PlanPtr& plan) const {
    if (!depends_on(plan, outer_)) return Lifted{plan};
    if (const auto* join = plan->as<node::Join>()) return lift_join(*join, plan->inputs);
    if (plan->inputs.size() != 1) return {};
    std::optional<Lifted> input = lift(plan->inputs[0]);
    if (!input) return {};
    if (const auto* filter = plan->as<node::Filter>()) return lift_filter(*filter, std::move(*input));
    if (const auto* project = plan->as<node::Project>()) return lift_project(*project, std::move(*input));
    if (const auto* aggregate = plan->as<node::Aggregate>(); aggregate != nullptr && !aggregate->keys.empty())
      return lift_groups(*aggregate, std::move(*input));
    if (plan->as<node::Reuse>() != nullptr) return lift(renamed(plan->inputs[0], plan->output));
    if (plan->as<node::Sort>() != nullptr || plan->as<node::Repartition>() != nullptr) return input;
    return {};
  }

  /// Predicates pass an aggregate if they equate something of its input, which becomes a key, with something outside.
  [[nodiscard]] std::optional<Lifted> lift_groups(const node::Aggregate& original, Lifted input) const {
    auto aggregate = std::get<node::Aggregate>(substitute(original, input.deferred));
    bool correlated = false;
    for_each_expr(aggregate, [&](const ExprPtr& expr) { correlated |= reads_any(expr, outer_); });
    if (correlated) return {};
    const ColumnSet inner = ids_of(input.plan->output);
    for (ExprPtr& term : input.terms) {
      if (!reads_any(term, inner)) continue;
      if (!term->is_call("=") && !term->is_call("<=>")) return {};
      Exprs sides = term->args;
      if (reads_any(sides[0], outer_)) std::swap(sides[0], sides[1]);
      if (reads_any(sides[0], outer_) || reads_any(sides[1], inner)) return {};
      term = with_args(term, {sides[1], key_for(sides[0], aggregate)});
    }
    return Lifted{make_plan(std::move(aggregate), {input.plan}), std::move(input.terms)};
  }

 private:
  /// Moves the correlated terms to `lifted`, and returns the others. Nothing if one cannot move.
  [[nodiscard]] std::optional<Exprs> divide(const ExprPtr& condition, Lifted& lifted) const {
    Exprs local;
    for (const ExprPtr& term : substitute(conjuncts_of(condition), lifted.deferred)) {
      const bool correlated = reads_any(term, outer_);
      if (correlated && !is_deterministic(term)) return {};
      (correlated ? lifted.terms : local).push_back(term);
    }
    return local;
  }

  [[nodiscard]] std::optional<Lifted> lift_filter(const node::Filter& filter, Lifted input) const {
    std::optional<Exprs> local = divide(filter.condition, input);
    if (!local) return {};
    input.plan = filtered(input.plan, std::move(*local));
    return input;
  }

  [[nodiscard]] std::optional<Lifted> lift_project(const node::Project& project, Lifted input) const {
    std::vector<NamedExpr> computed;
    for (const NamedExpr& column : project.columns) {
      if (is_passed_on(column)) continue;
      ExprPtr expr = substitute(column.expr, input.deferred);
      const bool correlated = reads_any(expr, outer_);
      if (correlated && !is_deterministic(expr)) return {};
      if (correlated || (is_one_row(*input.plan) && is_deterministic(expr)))
        input.deferred.emplace(column.attribute.id, std::move(expr));
      else
        computed.push_back({column.attribute, std::move(expr)});
    }
    input.plan = extended(input.plan, computed);
    return input;
  }

  [[nodiscard]] std::optional<Lifted> lift_join(node::Join join, const std::vector<PlanPtr>& inputs) const {
    Lifted both;
    std::vector<PlanPtr> sides;
    for (std::size_t side = 0; side < 2; ++side) {
      const bool free =
          join.type == JoinType::inner || (side == (join.type == JoinType::right ? 1 : 0) && !pads(join.type, side));
      if (!free && depends_on(inputs[side], outer_)) return {};
      const std::optional<Lifted> input = lift(inputs[side]);
      if (!input) return {};
      sides.push_back(input->plan);
      append(both.terms, input->terms);
      both.deferred.insert(input->deferred.begin(), input->deferred.end());
    }
    const std::size_t from_inputs = both.terms.size();
    std::optional<Exprs> local = divide(join.condition, both);
    if (!local || (join.type != JoinType::inner && both.terms.size() > from_inputs)) return {};
    join.condition = conjunction(std::move(*local));
    both.plan = make_plan(std::move(join), std::move(sides));
    return both;
  }

  ColumnSet outer_;
};

bool is_row_wise(const Plan& plan) { return plan.as<node::Project>() != nullptr || plan.as<node::Filter>() != nullptr; }

bool is_global_aggregate(const Plan& plan) {
  const auto* aggregate = plan.as<node::Aggregate>();
  return aggregate != nullptr && aggregate->keys.empty();
}

bool has_exactly_one_row(const Plan& plan) {
  if (plan.as<node::Project>() != nullptr) return has_exactly_one_row(*plan.inputs[0]);
  return is_one_row(plan) || is_global_aggregate(plan);
}

bool has_at_most_one_row(const Plan& plan) {
  if (is_row_wise(plan)) return has_at_most_one_row(*plan.inputs[0]);
  const auto* limit = plan.as<node::Limit>();
  return has_exactly_one_row(plan) || (limit != nullptr && !limit->per_partition && limit->count.value_or(2) <= 1);
}

/// Drops what cannot change whether there is a row.
PlanPtr only_for_existence(const PlanPtr& plan) {
  const auto* limit = plan->as<node::Limit>();
  const auto* aggregate = plan->as<node::Aggregate>();
  const bool needless = plan->as<node::Project>() != nullptr || plan->as<node::Sort>() != nullptr ||
                        (limit != nullptr && limit->offset == 0 && limit->count != 0) ||
                        (aggregate != nullptr && !aggregate->keys.empty());
  return needless ? only_for_existence(plan->inputs[0]) : plan;
}

bool only_tests(JoinType type) { return type == JoinType::semi || type == JoinType::anti || type == JoinType::exists; }

PlanPtr join_uncorrelated(DependentJoin join) {
  if (join.terms.empty() && only_tests(join.type)) {
    join.right = make_plan(node::Limit{1}, {selected(join.right, {})});
  } else if (join.terms.empty() && join.type == JoinType::single) {
    // As a relation of exactly one row, it can be joined wherever its value is first of use.
    if (!has_exactly_one_row(*join.right)) join.right = joined(JoinType::single, one_row(), join.right);
    join.type = JoinType::inner;
  }
  return joined(join.type, join.left, join.right, join.terms, join.exists);
}

PlanPtr join_lifted(const DependentJoin& join, Lifted right) {
  Exprs terms = std::move(right.terms);
  append(terms, substitute(join.terms, right.deferred));
  // Where it is not null, a row of the right side is there.
  ExprPtr matched;
  PlanPtr result;
  if (is_one_row(*right.plan)) {
    matched = conjunction(terms);
    const ExprPtr found = matched ? or_else(matched, boolean_literal(false)) : boolean_literal(true);
    if (join.type == JoinType::exists) return extended(join.left, {{join.exists, found}});
    if (join.type == JoinType::anti) return filtered(join.left, {predicate("not", {found})});
    result = pads(join.type, 1) ? join.left : filtered(join.left, terms);
  } else {
    if (pads(join.type, 1) && !right.deferred.empty()) {
      const NamedExpr marker = named("matched", boolean_literal(true));
      right.plan = extended(right.plan, {marker});
      matched = reference(as_nullable(marker.attribute));
    }
    const bool unique = join.type == JoinType::single && has_at_most_one_row(*join.right);
    result = joined(unique ? JoinType::left : join.type, join.left, right.plan, std::move(terms), join.exists);
  }
  if (only_tests(join.type)) return result;
  std::vector<NamedExpr> late;
  for (const Attribute& attribute : join.right->output) {
    const auto found = right.deferred.find(attribute.id);
    if (found == right.deferred.end()) continue;
    late.push_back(pads(join.type, 1) ? NamedExpr{as_nullable(attribute), only_if(matched, found->second)}
                                      : NamedExpr{attribute, found->second});
  }
  return extended(result, late);
}

/// For a right side that filters and projects the one row of an aggregate. That is first joined as columns of the left,
/// with what the aggregate makes of no rows where no group matches.
std::optional<DependentJoin> join_aggregate_first(DependentJoin join, const Environment& environment) {
  std::vector<PlanPtr> above;
  PlanPtr plan = join.right;
  for (; is_row_wise(*plan); plan = plan->inputs[0]) above.push_back(plan);
  if (!is_global_aggregate(*plan)) return {};

  const Lifter lifter(join.left->output);
  node::Aggregate aggregate = *plan->as<node::Aggregate>();
  Substitution results;
  for (Aggregation& aggregation : aggregate.aggregations) {
    const ColumnId id = aggregation.attribute.id;
    aggregation.attribute = new_attribute(aggregation.attribute.name, aggregation.attribute.type);
    results.emplace(id, or_else(reference(aggregation.attribute), result_of_no_rows(aggregation.call, environment)));
  }
  std::optional<Lifted> groups = lifter.lift(plan->inputs[0]);
  if (groups) groups = lifter.lift_groups(aggregate, std::move(*groups));
  if (!groups) return {};
  join.left = joined(JoinType::left, join.left, groups->plan, groups->terms);
  join.right = selected(one_row(), plan->output, results);
  for (; !above.empty(); above.pop_back()) join.right = with_inputs(above.back(), {join.right});
  return join;
}

/// For a right side that only computes and explodes: the same steps, done to the left rows. Null for any other.
PlanPtr applied_to(const PlanPtr& left, const PlanPtr& right) {
  if (is_one_row(*right)) return left;
  if (!is_row_wise(*right) && right->as<node::Generate>() == nullptr) return {};
  const PlanPtr input = applied_to(left, right->inputs[0]);
  if (!input) return {};
  const auto* project = right->as<node::Project>();
  if (project == nullptr) return with_inputs(right, {input});
  std::vector<NamedExpr> computed = project->columns;
  std::erase_if(computed, is_passed_on);
  return extended(input, computed);
}

}  // namespace

bool depends_on(const PlanPtr& plan, const ColumnSet& outer) {
  bool found = false;
  for_each_expr(plan->node, [&](const ExprPtr& expr) { found = found || reads_any(expr, outer); });
  return found || std::ranges::any_of(plan->inputs, [&](const PlanPtr& input) { return depends_on(input, outer); });
}

PlanPtr decorrelate(DependentJoin join, const Environment& environment) {
  if (only_tests(join.type) && join.terms.empty()) join.right = only_for_existence(join.right);
  const bool always_matches = pads(join.type, 1) && join.terms.empty() && has_exactly_one_row(*join.right);
  if (join.type == JoinType::inner || always_matches)
    if (const PlanPtr applied = applied_to(join.left, join.right)) return filtered(applied, join.terms);
  if (!depends_on(join.right, ids_of(join.left->output))) return join_uncorrelated(std::move(join));
  if (std::optional<Lifted> lifted = Lifter(join.left->output).lift(join.right))
    return join_lifted(join, std::move(*lifted));
  if (std::optional<DependentJoin> rest = join_aggregate_first(join, environment))
    return decorrelate(std::move(*rest), environment);
  return join_through_domain(join, environment);
}

}  // namespace sluice::sql::optimizer
