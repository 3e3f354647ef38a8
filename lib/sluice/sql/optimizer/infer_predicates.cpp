#include "sluice/sql/optimizer/infer_predicates.hpp"

#include <algorithm>
#include <utility>

namespace sluice::sql::optimizer {
namespace {

/// Adds what a projection or a grouping lets through under new names.
void add_renamed_facts(const std::vector<NamedExpr>& columns, Exprs& facts) {
  if (facts.empty()) return;
  Substitution names;
  for (const NamedExpr& column : columns)
    if (column.expr->is_column() && !is_passed_on(column)) names.emplace(column.expr->id, reference(column.attribute));
  const ColumnSet kept = [&] {
    ColumnSet ids;
    for (const NamedExpr& column : columns)
      if (is_passed_on(column)) ids.insert(column.attribute.id);
    return ids;
  }();
  for (const ExprPtr& fact : std::exchange(facts, {})) {
    const ExprPtr renamed_fact = substitute(fact, names);
    if (renamed_fact == fact || reads_within(fact, kept)) facts.push_back(fact);
    if (renamed_fact != fact) facts.push_back(renamed_fact);
  }
}

void add_harmless(const ExprPtr& condition, Exprs& facts) {
  std::ranges::copy_if(conjuncts_of(condition), std::back_inserter(facts), is_harmless);
}

}  // namespace

bool is_column_equality(const Expr& term) {
  if (!term.is_call("=") || !term.args[0]->is_column() || !term.args[1]->is_column()) return false;
  const Type& type = term.args[0]->type;
  return type == term.args[1]->type && !type.is_float() && !type.is_nested() && term.args[0]->id != term.args[1]->id;
}

Exprs facts_about(const PlanPtr& plan) {
  Exprs facts;
  if (const auto* join = plan->as<node::Join>()) {
    if (!pads(join->type, 0)) facts = facts_about(plan->inputs[0]);
    const bool matches = join->type == JoinType::inner || join->type == JoinType::semi;
    if (matches || join->type == JoinType::right) append(facts, facts_about(plan->inputs[1]));
    if (matches) add_harmless(join->condition, facts);
  } else if (const auto* filter = plan->as<node::Filter>()) {
    facts = facts_about(plan->inputs[0]);
    add_harmless(filter->condition, facts);
  } else if (const auto* project = plan->as<node::Project>()) {
    facts = facts_about(plan->inputs[0]);
    add_renamed_facts(project->columns, facts);
  } else if (const auto* aggregate = plan->as<node::Aggregate>(); aggregate != nullptr && !aggregate->keys.empty()) {
    facts = facts_about(plan->inputs[0]);
    add_renamed_facts(aggregate->keys, facts);
  } else if (plan->as<node::Sort>() != nullptr || plan->as<node::Window>() != nullptr ||
             plan->as<node::Limit>() != nullptr || plan->as<node::Repartition>() != nullptr) {
    facts = facts_about(plan->inputs[0]);
  }
  return facts;
}

Exprs implied_within(const ExprPtr& term, const ColumnSet& columns) {
  if (reads_within(term, columns)) return is_harmless(term) ? Exprs{term} : Exprs{};
  if (!term->is_call("or")) return {};
  Exprs branches;
  for (const ExprPtr& branch : term->args) {
    Exprs parts;
    for (const ExprPtr& part : conjuncts_of(branch)) append(parts, implied_within(part, columns));
    if (parts.empty()) return {};
    for (const ExprPtr& alternative : disjuncts_of(conjunction(std::move(parts)))) add_once(branches, alternative);
  }
  return conjuncts_of(disjunction(std::move(branches)));
}

Exprs implied_by_equalities(const Exprs& known, const ColumnSet& columns) {
  boost::unordered_flat_map<ColumnId, Exprs> equals;
  for (const ExprPtr& term : known) {
    if (!is_column_equality(*term)) continue;
    equals[term->args[0]->id].push_back(term->args[1]);
    equals[term->args[1]->id].push_back(term->args[0]);
  }
  Exprs implied;
  for (const ExprPtr& term : known) {
    const std::vector<ColumnId> read = columns_of(term);
    if (read.size() != 1 || !equals.contains(read[0]) || term->is_call("isnotnull") || !is_harmless(term)) continue;
    ColumnSet seen = {read[0]};
    for (Exprs pending = equals[read[0]]; !pending.empty();) {
      const ExprPtr column = pending.back();
      pending.pop_back();
      if (!seen.insert(column->id).second) continue;
      append(pending, equals[column->id]);
      if (columns.contains(column->id)) add_once(implied, substitute(term, {{read[0], column}}));
    }
  }
  return implied;
}

}  // namespace sluice::sql::optimizer
