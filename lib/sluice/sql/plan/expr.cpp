#include "sluice/sql/plan/expr.hpp"

#include <algorithm>
#include <atomic>

#include "sluice/base/hash.hpp"

namespace sluice::sql {
namespace {

ExprPtr shared(Expr expr) { return std::make_shared<const Expr>(std::move(expr)); }

void add_conjuncts(const ExprPtr& condition, Exprs& terms) {
  if (!condition->is_call("and")) return terms.push_back(condition);
  for (const ExprPtr& arg : condition->args) add_conjuncts(arg, terms);
}

void add_free_columns(const Expr& expr, std::vector<ColumnId>& bound, std::vector<ColumnId>& ids) {
  if (expr.is_column()) {
    if (!std::ranges::contains(ids, expr.id) && !std::ranges::contains(bound, expr.id)) ids.push_back(expr.id);
    return;
  }
  const std::size_t outside = bound.size();
  if (expr.kind == Expr::Kind::lambda)
    for (const ExprPtr& parameter : std::span(expr.args).subspan(1)) bound.push_back(parameter->id);
  for (const ExprPtr& arg : expr.args) add_free_columns(*arg, bound, ids);
  bound.resize(outside);
}

}  // namespace

Attribute new_attribute(std::string name, Type type, bool nullable) {
  static std::atomic<ColumnId> last{0};
  return {++last, std::move(name), std::move(type), nullable};
}

ExprPtr reference(const Attribute& attribute) {
  return shared({Expr::Kind::column, attribute.type, attribute.nullable, attribute.name, {}, attribute.id});
}

Attribute attribute_of(const Expr& column) { return {column.id, column.name, column.type, column.nullable}; }

ExprPtr literal(Type type, Value value) {
  return shared({.type = std::move(type), .nullable = value.is_null(), .value = std::move(value)});
}

ExprPtr boolean_literal(bool value) { return literal(TypeId::boolean, Value::of_integer(value ? 1 : 0)); }
ExprPtr integer_literal(std::int64_t value, TypeId type) { return literal(type, Value::of_integer(value)); }
ExprPtr string_literal(std::string value) { return literal(TypeId::string, Value::of_text(std::move(value))); }

ExprPtr make_call(std::string name, Type type, Exprs args, bool makes_nulls, Value value) {
  const bool nullable = makes_nulls || std::ranges::any_of(args, [](const ExprPtr& arg) { return arg->nullable; });
  return shared({Expr::Kind::call, std::move(type), nullable, std::move(name), std::move(args), 0, std::move(value)});
}

ExprPtr with_args(const ExprPtr& expr, Exprs args) {
  if (args == expr->args) return expr;
  bool nullable = expr->nullable;
  for (std::size_t i = 0; i < args.size(); ++i)
    nullable |= args[i]->nullable && (args.size() != expr->args.size() || !expr->args[i]->nullable);
  return shared({expr->kind, expr->type, nullable, expr->name, std::move(args), expr->id, expr->value, expr->query});
}

Exprs conjuncts_of(const ExprPtr& condition) {
  Exprs terms;
  if (condition) add_conjuncts(condition, terms);
  return terms;
}

ExprPtr conjunction(Exprs terms) {
  if (terms.size() <= 1) return terms.empty() ? nullptr : terms.front();
  return make_call("and", TypeId::boolean, std::move(terms));
}

void for_each_node(const ExprPtr& expr, FunctionRef<void(const ExprPtr&)> visit) {
  visit(expr);
  for (const ExprPtr& arg : expr->args) for_each_node(arg, visit);
}

ExprPtr rewrite(const ExprPtr& expr, FunctionRef<ExprPtr(const ExprPtr&)> change) {
  if (expr->args.empty()) return change(expr);
  Exprs args;
  args.reserve(expr->args.size());
  for (const ExprPtr& arg : expr->args) args.push_back(rewrite(arg, change));
  return change(with_args(expr, std::move(args)));
}

void add_columns_of(const ExprPtr& expr, std::vector<ColumnId>& ids) {
  std::vector<ColumnId> bound;
  add_free_columns(*expr, bound, ids);
}

bool reads_only(const ExprPtr& expr, std::span<const Attribute> attributes) {
  std::vector<ColumnId> ids;
  add_columns_of(expr, ids);
  return std::ranges::all_of(
      ids, [attributes](ColumnId id) { return std::ranges::contains(attributes, id, &Attribute::id); });
}

bool same_expr(const Expr& a, const Expr& b) {
  if (&a == &b) return true;
  if (a.kind != b.kind) return false;
  if (a.is_column()) return a.id == b.id;
  return a.name == b.name && a.type == b.type && a.query == b.query && identical(a.value, b.value) &&
         std::ranges::equal(a.args, b.args, [](const ExprPtr& x, const ExprPtr& y) { return same_expr(*x, *y); });
}

std::size_t hash_expr(const Expr& expr) {
  if (expr.is_column()) return mix(expr.id);
  std::uint64_t hash = mix(std::hash<std::string>()(expr.name), static_cast<std::uint64_t>(expr.type.id()));
  if (std::holds_alternative<Int128>(expr.value.held()))
    hash = mix(hash, static_cast<std::uint64_t>(expr.value.integer()));
  if (std::holds_alternative<std::string>(expr.value.held()))
    hash = mix(hash, std::hash<std::string>()(expr.value.text()));
  for (const ExprPtr& arg : expr.args) hash = mix(hash, hash_expr(*arg));
  return hash;
}

}  // namespace sluice::sql
