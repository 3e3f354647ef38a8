// Where a table is joined with its own aggregates by some key, and only a few keys are wanted, it is read once and
// the aggregates become window functions. Those sort their rows, so for many keys the join is better.
#include <algorithm>

#include "sluice/sql/optimizer/cardinality.hpp"
#include "sluice/sql/optimizer/infer_predicates.hpp"
#include "sluice/sql/optimizer/rules.hpp"

namespace sluice::sql::optimizer {
namespace {

constexpr double kMostShareOfKeys = 0.01;

/// Computes an aggregate with one key, directly of a scan, over another scan of that table.
class Windower {
 public:
  /// `keys` are the columns that equal the aggregate's key.
  Windower(const PlanPtr& grouped, ColumnSet keys, Cardinality& cardinality)
      : aggregate_(*grouped->as<node::Aggregate>()),
        scan_(*grouped->inputs[0]->as<node::Scan>()),
        keys_(std::move(keys)),
        cardinality_(cardinality),
        most_keys_(kMostShareOfKeys * cardinality.rows(grouped)) {}

  /// `plan` with the aggregations too. Null unless it joins such a scan, by that key, with a small relation.
  [[nodiscard]] PlanPtr added_to(const PlanPtr& plan) const {
    if (const auto* project = plan->as<node::Project>()) {
      const PlanPtr added = added_to(plan->inputs[0]);
      if (!added) return {};
      node::Project wider = *project;
      for (const Aggregation& each : aggregate_.aggregations) wider.columns.push_back(pass_on(each.attribute));
      return make_plan(std::move(wider), {added});
    }
    const auto* join = plan->as<node::Join>();
    if (join == nullptr || join->type != JoinType::inner) return {};
    for (std::size_t side = 0; side < 2; ++side) {
      const auto* scan = plan->inputs[side]->as<node::Scan>();
      const bool suits = scan != nullptr && scan->table == scan_.table && has_few_keys(plan->inputs[1 - side]);
      std::vector<PlanPtr> inputs = plan->inputs;
      inputs[side] = suits ? windowed(*scan) : added_to(inputs[side]);
      if (inputs[side]) return with_inputs(plan, std::move(inputs));
    }
    return {};
  }

 private:
  [[nodiscard]] bool has_few_keys(const PlanPtr& plan) const {
    return cardinality_.rows(plan) < most_keys_ &&
           std::ranges::any_of(plan->output, [this](const Attribute& column) { return keys_.contains(column.id); });
  }

  [[nodiscard]] PlanPtr windowed(node::Scan both) const {
    Substitution columns;
    for (std::size_t i = 0; i < scan_.fields.size(); ++i) {
      const auto at = static_cast<std::size_t>(std::ranges::find(both.fields, scan_.fields[i]) - both.fields.begin());
      if (at == both.fields.size()) {
        both.fields.push_back(scan_.fields[i]);
        both.output.push_back(scan_.output[i]);
      }
      columns.emplace(scan_.output[i].id, reference(both.output[at]));
    }
    const ExprPtr key = substitute(aggregate_.keys[0].expr, columns);
    if (!key->is_column() || !keys_.contains(key->id)) return {};
    node::Window window{{key}, {}, {}};
    for (const Aggregation& aggregation : aggregate_.aggregations)
      window.calls.push_back({aggregation.attribute, substitute(aggregation.call, columns)});
    return make_plan(std::move(window), {make_plan(std::move(both))});
  }

  const node::Aggregate& aggregate_;
  const node::Scan& scan_;
  ColumnSet keys_;
  Cardinality& cardinality_;
  double most_keys_;
};

/// The columns that are equal to `key` where the facts hold.
ColumnSet equal_to(ColumnId key, Exprs facts) {
  std::erase_if(facts, [](const ExprPtr& fact) { return !is_column_equality(*fact); });
  ColumnSet equal = {key};
  for (std::size_t before = 0; before != equal.size();) {
    before = equal.size();
    for (const ExprPtr& fact : facts)
      if (reads_any(fact, equal)) add_columns(fact, equal);
  }
  return equal;
}

PlanPtr to_window(const PlanPtr& plan, Cardinality& cardinality) {
  const auto* join = plan->as<node::Join>();
  if (join == nullptr || join->type != JoinType::inner) return plan;
  const PlanPtr& right = plan->inputs[1];
  const auto* project = right->as<node::Project>();
  const PlanPtr& grouped = project != nullptr ? right->inputs[0] : right;
  const auto* aggregate = grouped->as<node::Aggregate>();
  if (aggregate == nullptr || aggregate->keys.size() != 1 || grouped->inputs[0]->as<node::Scan>() == nullptr ||
      std::ranges::any_of(aggregate->aggregations, [](const Aggregation& each) { return each.filter != nullptr; }) ||
      !is_deterministic_node(*grouped) || !is_deterministic_node(*right))
    return plan;

  const PlanPtr& left = plan->inputs[0];
  const ColumnId key = aggregate->keys[0].attribute.id;
  Exprs facts = facts_about(left);
  const Exprs terms = conjuncts_of(join->condition);
  append(facts, terms);
  const ColumnSet keys = equal_to(key, std::move(facts));
  const auto match =
      std::ranges::find_if(left->output, [&](const Attribute& column) { return keys.contains(column.id); });
  const PlanPtr rows = match == left->output.end() ? nullptr : Windower(grouped, keys, cardinality).added_to(left);
  if (!rows) return plan;
  const Substitution as_left = {{key, reference(*match)}};
  Substitution definitions = as_left;
  if (project != nullptr)
    for (const auto& [id, expr] : definitions_of(project->columns)) definitions.emplace(id, substitute(expr, as_left));
  Exprs rest = substitute(terms, definitions);
  const ExprPtr itself = predicate("=", {reference(*match), reference(*match)});
  std::erase_if(rest, [&](const ExprPtr& term) { return same_expr(*term, *itself); });
  return selected(filtered(rows, std::move(rest)), plan->output, definitions);
}

}  // namespace

PlanPtr self_joins_to_windows(const PlanPtr& plan) {
  Cardinality cardinality;
  return rewrite_plan(plan, [&](const PlanPtr& part) { return to_window(part, cardinality); });
}

}  // namespace sluice::sql::optimizer
