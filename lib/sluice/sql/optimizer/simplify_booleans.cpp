// Flattens AND and OR, moves NOT inwards, and takes out of an OR the terms that all its branches have.
#include <algorithm>
#include <array>

#include "sluice/sql/functions/function.hpp"
#include "sluice/sql/optimizer/rules.hpp"

namespace sluice::sql::optimizer {
namespace {

/// NaN has a place in Spark's order, so these hold for floats too.
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kOpposites = {
    {{"=", "!="}, {"<", ">="}, {">", "<="}, {"isnull", "isnotnull"}}};

/// Looking for repeats takes the square of their number.
constexpr std::size_t kMostTermsCompared = 256;

ExprPtr simplify_not(const ExprPtr& expr) {
  const ExprPtr& operand = expr->args[0];
  if (operand->is_call("not")) return operand->args[0];
  if (operand->is_call("and") || operand->is_call("or")) {
    Exprs terms = operand->args;
    for (ExprPtr& term : terms) term = simplify_not(predicate("not", {term}));
    return simplify_booleans(predicate(operand->name == "and" ? "or" : "and", std::move(terms)));
  }
  for (const auto& [one, other] : kOpposites) {
    if (operand->is_call(one)) return predicate(std::string(other), operand->args);
    if (operand->is_call(other)) return predicate(std::string(one), operand->args);
  }
  return expr;
}

ExprPtr with_common_terms_first(const ExprPtr& expr) {
  std::vector<Exprs> branches(expr->args.size());
  std::ranges::transform(expr->args, branches.begin(), conjuncts_of);
  Exprs common;
  for (const ExprPtr& term : branches[0]) {
    // One that may fail moves only if nothing stood before it.
    const bool leads = std::ranges::all_of(branches, [&](const Exprs& terms) { return same_expr(*terms[0], *term); });
    const bool in_all = std::ranges::all_of(branches, [&](const Exprs& terms) { return contains(terms, term); });
    if (in_all && is_deterministic(term) && (leads || cannot_fail(term))) common.push_back(term);
  }
  if (common.empty()) return expr;
  Exprs rest;
  for (Exprs& terms : branches) {
    std::erase_if(terms, [&](const ExprPtr& term) { return contains(common, term); });
    if (terms.empty()) return conjunction(std::move(common));
    append(rest, disjuncts_of(conjunction(std::move(terms))));
  }
  common.push_back(disjunction(std::move(rest)));
  return conjunction(std::move(common));
}

ExprPtr simplify_connective(const ExprPtr& expr) {
  const bool is_or = expr->name == "or";
  Exprs terms;
  for (const ExprPtr& term : is_or ? disjuncts_of(expr) : conjuncts_of(expr)) {
    if (is_or ? is_true(term) : is_false(term)) return term;
    if (term->is_literal() && !is_null(term)) continue;
    terms.size() < kMostTermsCompared ? add_once(terms, term) : terms.push_back(term);
  }
  if (terms.size() <= 1) return terms.empty() ? boolean_literal(!is_or) : terms[0];
  const ExprPtr flat = terms == expr->args ? expr : with_args(expr, std::move(terms));
  return is_or ? with_common_terms_first(flat) : flat;
}

}  // namespace

ExprPtr simplify_booleans(const ExprPtr& expr) {
  if (expr->is_call("not")) return simplify_not(expr);
  if (expr->is_call("and") || expr->is_call("or")) return simplify_connective(expr);
  if (expr->is_call("in") && expr->args.size() == 2) return predicate("=", expr->args);
  if (!expr->is_call("=") || !expr->args[0]->type.is(TypeId::boolean)) return expr;
  for (std::size_t side = 0; side < 2; ++side) {
    const ExprPtr& other = expr->args[1 - side];
    if (is_true(expr->args[side])) return other;
    if (is_false(expr->args[side])) return simplify_not(predicate("not", {other}));
  }
  return expr;
}

}  // namespace sluice::sql::optimizer
