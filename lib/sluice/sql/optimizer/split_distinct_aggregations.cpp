// Turns DISTINCT aggregations into two aggregates: one that groups by their arguments too, and one above it.
#include <algorithm>

#include "sluice/sql/functions/function.hpp"
#include "sluice/sql/optimizer/roll_up.hpp"
#include "sluice/sql/optimizer/rules.hpp"

namespace sluice::sql::optimizer {
namespace {

/// What tells one aggregation's distinct rows apart. Arguments are not evaluated for rows that the filter leaves out.
Exprs distinct_columns(const Aggregation& aggregation) {
  Exprs columns;
  for (const ExprPtr& arg : aggregation.call->args)
    if (!is_foldable(arg) && !contains(columns, only_if(aggregation.filter, arg)))
      columns.push_back(only_if(aggregation.filter, arg));
  if (aggregation.filter) columns.push_back(aggregation.filter);
  if (columns.empty()) columns.push_back(boolean_literal(true));
  return columns;
}

bool same_set(const Exprs& a, const Exprs& b) {
  return a.size() == b.size() && std::ranges::all_of(a, [&](const ExprPtr& expr) { return contains(b, expr); });
}

class Splitter {
 public:
  Splitter(const node::Aggregate& original, const Environment& environment)
      : original_(original), environment_(environment) {}

  PlanPtr split(const PlanPtr& plan) {
    bool all_roll_up = true;
    for (const Aggregation& aggregation : original_.aggregations) {
      if (aggregation.distinct)
        set_of(aggregation);
      else
        all_roll_up &= can_roll_up(aggregation);
    }
    expands_ = sets_.size() > 1 || !all_roll_up;
    if (expands_) {
      for (std::size_t set = 0; set <= sets_.size(); ++set) expand_.projections.push_back({number(set)});
      expand_.output.push_back(new_attribute("set", TypeId::int32, false));
      lower_.keys.push_back(pass_on(expand_.output[0]));
    }
    for (const NamedExpr& key : original_.keys) upper_.keys.push_back({key.attribute, lower_key(key.expr, kEverySet)});
    for (const Aggregation& aggregation : original_.aggregations)
      aggregation.distinct ? add_distinct(aggregation) : add_plain(aggregation);

    PlanPtr rows = plan->inputs[0];
    if (expands_ && lower_.aggregations.empty()) expand_.projections.pop_back();
    if (expands_) rows = make_plan(expand_, {rows});
    return selected(make_plan(upper_, {make_plan(lower_, {rows})}), plan->output, results_);
  }

 private:
  static constexpr std::size_t kEverySet = ~std::size_t{0};

  static ExprPtr number(std::size_t set) { return integer_literal(static_cast<std::int64_t>(set)); }

  std::size_t set_of(const Aggregation& aggregation) {
    const Exprs columns = distinct_columns(aggregation);
    auto found = std::ranges::find_if(sets_, [&](const Exprs& set) { return same_set(set, columns); });
    if (found == sets_.end()) found = sets_.insert(found, columns);
    return static_cast<std::size_t>(found - sets_.begin());
  }

  /// An expression of the input as the lower aggregate reads it: null in the copies of a row for other sets.
  ExprPtr below(const ExprPtr& expr, std::size_t set) {
    if (!expands_) return expr;
    for (std::size_t i = 0; i < expand_.projections.size(); ++i)
      expand_.projections[i].push_back(set == kEverySet || set == i ? expr : literal(expr->type, {}));
    return reference(expand_.output.emplace_back(new_attribute(expr->name, expr->type)));
  }

  ExprPtr lower_key(const ExprPtr& expr, std::size_t set) {
    for (const Key& key : keys_)
      if (key.set == set && same_expr(*key.expr, *expr)) return key.column;
    const ExprPtr column = reference(lower_.keys.emplace_back(named(expr->name, below(expr, set))).attribute);
    keys_.push_back({set, expr, column});
    return column;
  }

  [[nodiscard]] ExprPtr in_set(std::size_t set, const ExprPtr& also = {}) const {
    Exprs terms = conjuncts_of(also);
    if (expands_) terms.push_back(predicate("=", {reference(expand_.output[0]), number(set)}));
    return conjunction(std::move(terms));
  }

  void add_distinct(const Aggregation& aggregation) {
    const std::size_t set = set_of(aggregation);
    for (const ExprPtr& column : sets_[set]) lower_key(column, set);
    Exprs args = aggregation.call->args;
    for (ExprPtr& arg : args)
      if (!is_foldable(arg)) arg = lower_key(only_if(aggregation.filter, arg), set);
    const ExprPtr filter = in_set(set, aggregation.filter ? lower_key(aggregation.filter, set) : nullptr);
    upper_.aggregations.push_back({aggregation.attribute, with_args(aggregation.call, std::move(args)), false, filter});
  }

  void add_plain(const Aggregation& aggregation) {
    const std::size_t set = sets_.size();
    const Attribute& result = aggregation.attribute;
    Exprs args = aggregation.call->args;
    for (ExprPtr& arg : args)
      if (expands_ && !is_foldable(arg)) arg = below(only_if(aggregation.filter, arg), set);
    const Attribute part = new_attribute(result.name, result.type);
    const ExprPtr filter = in_set(set, aggregation.filter ? below(aggregation.filter, set) : nullptr);
    lower_.aggregations.push_back({part, with_args(aggregation.call, std::move(args)), false, filter});

    if (!expands_) {
      results_[result.id] = roll_up(aggregation.call, reference(part), upper_, environment_);
      return;
    }
    // Each group has one row of this set, unless there was no input at all.
    const Attribute whole = new_attribute(result.name, result.type);
    upper_.aggregations.push_back({whole, bind_call("first", {reference(part)}, environment_), false, in_set(set)});
    results_[result.id] = or_else(reference(whole), result_of_no_rows(aggregation.call, environment_));
  }

  struct Key {
    std::size_t set;
    ExprPtr expr;
    ExprPtr column;
  };

  const node::Aggregate& original_;
  const Environment& environment_;
  std::vector<Exprs> sets_;  ///< the aggregations that are not distinct have the number after the last
  std::vector<Key> keys_;
  bool expands_ = false;
  node::Expand expand_;
  node::Aggregate lower_;
  node::Aggregate upper_;
  Substitution results_;
};

}  // namespace

PlanPtr split_distinct_aggregations(const PlanPtr& plan, const Environment& environment) {
  return rewrite_plan(plan, [&](const PlanPtr& part) {
    const auto* original = part->as<node::Aggregate>();
    if (original == nullptr || std::ranges::none_of(original->aggregations, &Aggregation::distinct)) return part;
    node::Aggregate aggregate = *original;
    for (Aggregation& aggregation : aggregate.aggregations) aggregation.distinct &= !is_extreme(*aggregation.call);
    if (std::ranges::none_of(aggregate.aggregations, &Aggregation::distinct)) return make_plan(aggregate, part->inputs);
    return Splitter(aggregate, environment).split(part);
  });
}

}  // namespace sluice::sql::optimizer
