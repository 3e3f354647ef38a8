// Moves each term of a filter or a join's condition as far down as it can go, with the terms that follow from it.
// Terms keep their order, so one that guards another still runs before it.
#include <algorithm>

#include "sluice/sql/functions/function.hpp"
#include "sluice/sql/optimizer/infer_predicates.hpp"
#include "sluice/sql/optimizer/rules.hpp"

namespace sluice::sql::optimizer {
namespace {

/// How much a term may grow by taking in the definitions of the columns that it reads.
constexpr std::size_t kMostNodes = 400;

/// The plan's rows that pass the terms, which are deterministic.
PlanPtr push(const PlanPtr& plan, Exprs terms);

PlanPtr stop_above(const PlanPtr& plan, Exprs terms) {
  return filtered(map_inputs(plan, [](const PlanPtr& input) { return push(input, {}); }), std::move(terms));
}

/// For a node of one input, of whose columns `passing` may be filtered below it, as `definitions` says.
PlanPtr push_through(const PlanPtr& plan, const Exprs& terms, const ColumnSet& passing,
                     const Substitution& definitions = {}) {
  Exprs below;
  Exprs above;
  for (const ExprPtr& term : terms) {
    const bool may_pass = reads_within(term, passing) && (above.empty() || cannot_fail(term));
    const ExprPtr moved = may_pass ? substitute(term, definitions) : nullptr;
    if (moved && size_of(moved) <= std::max(kMostNodes, size_of(term))) {
      append(below, conjuncts_of(moved));
      continue;
    }
    above.push_back(term);
    if (!reads_within(term, passing)) append(below, substitute(implied_within(term, passing), definitions));
  }
  return filtered(with_inputs(plan, {push(plan->inputs[0], std::move(below))}), std::move(above));
}

PlanPtr push_filter(const PlanPtr& plan, const Exprs& terms) {
  const PlanPtr& input = plan->inputs[0];
  Exprs below;
  Exprs above;
  for (const ExprPtr& term : conjuncts_of(plan->as<node::Filter>()->condition)) {
    // A term that draws random numbers sees the rows it would have, but does not hold back a join's keys.
    const bool passes =
        above.empty() ? is_deterministic(term) : input->as<node::Join>() != nullptr && is_harmless(term);
    if (!is_true(term)) add_once(passes ? below : above, term);
  }
  // Comparing the terms with each other at every filter of a chain would take cubic time.
  Exprs& rest = above.empty() ? below : above;
  const Exprs own = rest;
  for (const ExprPtr& term : terms)
    if (!contains(own, term)) rest.push_back(term);
  return filtered(push(input, std::move(below)), std::move(above));
}

class JoinPusher {
 public:
  explicit JoinPusher(const PlanPtr& plan)
      : plan_(plan),
        join_(*plan->as<node::Join>()),
        columns_{ids_of(plan->inputs[0]->output), ids_of(plan->inputs[1]->output)} {}

  PlanPtr run(const Exprs& terms) {
    const bool drawn = !is_deterministic_node(*plan_);
    for (const ExprPtr& term : conjuncts_of(join_.condition))
      if (!is_true(term) && !(is_deterministic(term) && place(term, true))) add_once(condition_, term);
    for (const ExprPtr& term : terms)
      if (drawn || !place(term, false)) add_once(join_.type == JoinType::inner && !drawn ? condition_ : above_, term);

    const Exprs facts[] = {facts_about(plan_->inputs[0]), facts_about(plan_->inputs[1])};
    std::vector<PlanPtr> inputs;
    for (std::size_t side = 0; side < 2; ++side) {
      for (const ExprPtr& term : inferred_for(side, facts))
        if (!contains(facts[side], term)) add_once(sides_[side], term);
      inputs.push_back(push(plan_->inputs[side], sides_[side]));
    }
    join_.condition = conjunction(condition_);
    return filtered(make_plan(join_, std::move(inputs)), above_);
  }

 private:
  /// A term of the condition may filter a side whose unmatched rows are dropped; one from above, a side never padded.
  [[nodiscard]] bool may_filter(std::size_t side, bool of_condition) const {
    return of_condition ? !keeps_unmatched(join_.type, side) : !pads(join_.type, side);
  }

  bool place(const ExprPtr& term, bool of_condition) {
    for (std::size_t side = 0; side < 2; ++side) {
      const bool present = of_condition || side == 0 || join_.type == JoinType::inner || join_.type == JoinType::right;
      if (!present || !may_filter(side, of_condition) || !reads_within(term, columns_[side])) continue;
      add_once(sides_[side], term);
      return true;
    }
    return false;
  }

  [[nodiscard]] Exprs inferred_for(std::size_t side, const Exprs (&facts)[2]) const {
    Exprs inferred;
    if (may_filter(side, false) && (side == 0 || join_.type == JoinType::right))
      for (const ExprPtr& term : above_)
        if (is_deterministic_node(*plan_)) append(inferred, implied_within(term, columns_[side]));
    if (!may_filter(side, true)) return inferred;
    for (const ExprPtr& term : condition_) append(inferred, implied_within(term, columns_[side]));
    Exprs known = condition_;
    for (std::size_t each = 0; each < 2; ++each) {
      append(known, facts[each]);
      append(known, sides_[each]);
    }
    append(inferred, implied_by_equalities(known, columns_[side]));
    return inferred;
  }

  const PlanPtr& plan_;
  node::Join join_;
  ColumnSet columns_[2];
  Exprs sides_[2];
  Exprs condition_;
  Exprs above_;
};

PlanPtr push(const PlanPtr& plan, Exprs terms) {
  if (plan->as<node::Filter>() != nullptr) return push_filter(plan, terms);
  if (plan->as<node::Join>() != nullptr) return JoinPusher(plan).run(terms);
  if (terms.empty() || !is_deterministic_node(*plan)) return stop_above(plan, std::move(terms));

  if (const auto* project = plan->as<node::Project>())
    return push_through(plan, terms, ids_of(plan->output), definitions_of(project->columns));
  if (const auto* aggregate = plan->as<node::Aggregate>(); aggregate != nullptr && !aggregate->keys.empty()) {
    ColumnSet keys;
    for (const NamedExpr& key : aggregate->keys) keys.insert(key.attribute.id);
    return push_through(plan, terms, keys, definitions_of(aggregate->keys));
  }
  if (const auto* window = plan->as<node::Window>()) {
    ColumnSet keys;
    for (const ExprPtr& key : window->partition)
      if (key->is_column()) keys.insert(key->id);
    return push_through(plan, terms, keys);
  }
  if (const auto* watermark = plan->as<node::Watermark>()) {
    ColumnSet others = ids_of(plan->output);
    others.erase(watermark->time->id);
    return push_through(plan, terms, others);
  }
  if (const auto* expand = plan->as<node::Expand>()) {
    const Substitution definitions = unvaried_columns(*expand);
    ColumnSet unvaried;
    for (const auto& [id, expr] : definitions) unvaried.insert(id);
    return push_through(plan, terms, unvaried, definitions);
  }
  if (plan->as<node::Union>() != nullptr)
    return map_inputs(plan, [&](const PlanPtr& input) {
      return push(input, substitute(terms, renaming(plan->output, input->output)));
    });
  const auto* sort = plan->as<node::Sort>();
  if ((sort != nullptr && !sort->limit) || plan->as<node::Generate>() != nullptr ||
      plan->as<node::Repartition>() != nullptr)
    return push_through(plan, terms, ids_of(plan->inputs[0]->output));
  return stop_above(plan, std::move(terms));
}

}  // namespace

PlanPtr push_predicates(const PlanPtr& plan) { return push(plan, {}); }

}  // namespace sluice::sql::optimizer
