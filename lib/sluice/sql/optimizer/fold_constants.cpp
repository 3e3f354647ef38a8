// Computes on the driver what does not depend on the rows, and moves casts from columns to the literals they meet.
#include <algorithm>

#include "sluice/sql/functions/function.hpp"
#include "sluice/sql/optimizer/rules.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql::optimizer {
namespace {

/// Null if it fails. The error is then raised only if some row gets that far.
ExprPtr evaluated(const ExprPtr& expr, const Environment& environment) {
  try {
    return literal(expr->type, evaluate_constant(expr, environment));
  } catch (const SqlError&) {
    return {};
  }
}

ExprPtr without_dead_branches(const ExprPtr& expr) {
  Exprs args;
  ExprPtr otherwise = expr->args.back();
  for (std::size_t i = 0; i + 1 < expr->args.size(); i += 2) {
    if (is_true(expr->args[i])) {
      otherwise = expr->args[i + 1];
      break;
    }
    if (!expr->args[i]->is_literal()) append(args, {expr->args[i], expr->args[i + 1]});
  }
  if (args.empty()) return otherwise;
  args.push_back(otherwise);
  return args == expr->args ? expr : with_args(expr, std::move(args));
}

ExprPtr without_dead_fallbacks(const ExprPtr& expr) {
  Exprs args;
  for (const ExprPtr& arg : expr->args) {
    if (is_null(arg)) continue;
    args.push_back(arg);
    if (arg->is_literal()) break;
  }
  if (args.size() <= 1) return args.empty() ? literal(expr->type, {}) : args[0];
  return args == expr->args ? expr : with_args(expr, std::move(args));
}

/// `cast(column) < literal` as `column < literal`, which statistics can answer, if the column's type has that value.
ExprPtr without_widening(const ExprPtr& expr, const Environment& environment) {
  if (!is_exact_widening(*expr->args[0])) return expr;
  Exprs args = {expr->args[0]->args[0]};
  for (const ExprPtr& wide : std::span(expr->args).subspan(1)) {
    const ExprPtr narrow =
        wide->is_literal() ? evaluated(make_call("cast", args[0]->type, {wide}), environment) : nullptr;
    const ExprPtr back = narrow ? evaluated(make_call("cast", wide->type, {narrow}), environment) : nullptr;
    if (!back || !identical(back->value, wide->value)) return expr;
    args.push_back(narrow);
  }
  return with_args(expr, std::move(args));
}

}  // namespace

ExprPtr fold_constants(const ExprPtr& expr, const Environment& environment) {
  if (expr->kind != Expr::Kind::call) return expr;
  const Function& function = function_of(*expr);
  if (function.kind != Function::Kind::scalar) return expr;
  const auto is_known = [](const ExprPtr& arg) { return arg->is_literal() || arg->kind == Expr::Kind::lambda; };
  if (std::ranges::all_of(expr->args, is_known) && is_foldable(expr)) {
    const ExprPtr value = evaluated(expr, environment);
    return value ? value : expr;
  }
  if (function.strict && std::ranges::any_of(expr->args, is_null)) return literal(expr->type, {});
  if (expr->name == "case") return without_dead_branches(expr);
  if (expr->name == "coalesce") return without_dead_fallbacks(expr);
  if (is_comparison(*expr) && expr->args[0]->is_literal() && !expr->args[1]->is_literal())
    return without_widening(predicate(mirrored(expr->name), {expr->args[1], expr->args[0]}), environment);
  if (is_comparison(*expr) || expr->name == "in") return without_widening(expr, environment);
  return expr;
}

}  // namespace sluice::sql::optimizer
