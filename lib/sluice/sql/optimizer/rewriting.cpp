#include "sluice/sql/optimizer/rewriting.hpp"

#include <algorithm>

#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/functions/aggregator.hpp"
#include "sluice/sql/functions/function.hpp"
#include "sluice/sql/plan/renew.hpp"

namespace sluice::sql::optimizer {
namespace {

/// The digits before the point of an integer or a decimal.
int whole_digits(const Type& type) {
  switch (type.id()) {
    case TypeId::int8:
      return 3;
    case TypeId::int16:
      return 5;
    case TypeId::int32:
      return 10;
    case TypeId::int64:
      return 19;
    default:
      return type.precision() - type.scale();
  }
}

bool call_cannot_fail(const Expr& call) {
  if (call.name == "cast") {
    const Type& from = call.args[0]->type;
    return is_exact_widening(call) || call.type.is(TypeId::string) || (from.is_numeric() && call.type.is_float());
  }
  if (call.name == "+" || call.name == "-" || call.name == "*")
    return call.type.is_float() || (call.type.is(TypeId::decimal) && call.type.precision() < kMostDigits);
  if (call.name == "like" && call.args[1]->is_literal()) return true;
  return function_of(call).infallible;
}

void find_outer_columns(const PlanPtr& root, ColumnSet& known, Attributes& read) {
  for_each_plan(root, [&](const PlanPtr& plan) {
    for (const PlanPtr& input : plan->inputs)
      for (const Attribute& attribute : input->output) known.insert(attribute.id);
    for_each_expr(plan->node, [&](const ExprPtr& expr) {
      for_each_node(expr, [&](const ExprPtr& part) {
        if (part->kind == Expr::Kind::lambda)
          for (const ExprPtr& parameter : std::span(part->args).subspan(1)) known.insert(parameter->id);
        if (part->is_column() && known.insert(part->id).second) read.push_back(attribute_of(*part));
        if (part->query) find_outer_columns(part->query, known, read);
      });
    });
  });
}

}  // namespace

ColumnSet ids_of(const Attributes& attributes) {
  ColumnSet ids;
  ids.reserve(attributes.size());
  for (const Attribute& attribute : attributes) ids.insert(attribute.id);
  return ids;
}

std::vector<ColumnId> columns_of(const ExprPtr& expr) {
  std::vector<ColumnId> ids;
  add_columns_of(expr, ids);
  return ids;
}

void add_columns(const ExprPtr& expr, ColumnSet& columns) {
  if (expr->is_column())
    columns.insert(expr->id);
  else
    for (const ColumnId id : columns_of(expr)) columns.insert(id);
}

bool reads_any(const ExprPtr& expr, const ColumnSet& columns) {
  if (expr->is_column()) return columns.contains(expr->id);
  return std::ranges::any_of(expr->args, [&](const ExprPtr& arg) { return reads_any(arg, columns); });
}

bool reads_within(const ExprPtr& expr, const ColumnSet& columns) {
  return std::ranges::all_of(columns_of(expr), [&](ColumnId id) { return columns.contains(id); });
}

Exprs references(const Attributes& attributes) {
  Exprs exprs(attributes.size());
  std::ranges::transform(attributes, exprs.begin(), reference);
  return exprs;
}

ExprPtr substitute(const ExprPtr& expr, const Substitution& substitution) {
  if (substitution.empty()) return expr;
  return rewrite(expr, [&](const ExprPtr& part) {
    const auto found = part->is_column() ? substitution.find(part->id) : substitution.end();
    return found == substitution.end() ? part : found->second;
  });
}

Exprs substitute(Exprs exprs, const Substitution& substitution) {
  for (ExprPtr& expr : exprs) expr = substitute(expr, substitution);
  return exprs;
}

Node substitute(const Node& node, const Substitution& substitution) {
  return map_exprs(node, [&](const ExprPtr& expr) { return substitute(expr, substitution); });
}

Substitution renaming(const Attributes& from, const Attributes& to) {
  Substitution substitution;
  for (std::size_t i = 0; i < from.size(); ++i) substitution.emplace(from[i].id, reference(to[i]));
  return substitution;
}

Substitution definitions_of(const std::vector<NamedExpr>& columns) {
  Substitution definitions;
  for (const NamedExpr& column : columns)
    if (!is_passed_on(column)) definitions.emplace(column.attribute.id, column.expr);
  return definitions;
}

Substitution unvaried_columns(const node::Expand& expand) {
  Substitution definitions;
  for (std::size_t i = 0; i < expand.output.size() && !expand.projections.empty(); ++i) {
    const ExprPtr& first = expand.projections[0][i];
    if (std::ranges::all_of(expand.projections, [&](const Exprs& row) { return same_expr(*row[i], *first); }))
      definitions.emplace(expand.output[i].id, first);
  }
  return definitions;
}

ExprPtr key_for(const ExprPtr& expr, node::Aggregate& aggregate) {
  for (const NamedExpr& key : aggregate.keys)
    if (same_expr(*key.expr, *expr)) return reference(key.attribute);
  return reference(aggregate.keys.emplace_back(named(expr->name, expr)).attribute);
}

bool contains(const Exprs& exprs, const ExprPtr& expr) {
  return std::ranges::any_of(exprs, [&](const ExprPtr& other) { return same_expr(*other, *expr); });
}

void add_once(Exprs& exprs, const ExprPtr& expr) {
  if (!contains(exprs, expr) || !is_deterministic(expr)) exprs.push_back(expr);
}

std::size_t size_of(const ExprPtr& expr) {
  std::size_t size = expr->is_literal() ? 0 : 1;
  for (const ExprPtr& arg : expr->args) size += size_of(arg);
  return size;
}

bool cannot_fail(const ExprPtr& expr) {
  return (expr->kind != Expr::Kind::call || call_cannot_fail(*expr)) && std::ranges::all_of(expr->args, cannot_fail);
}

bool is_harmless(const ExprPtr& expr) { return cannot_fail(expr) && is_deterministic(expr); }

bool is_exact_widening(const Expr& expr) {
  if (!expr.is_call("cast")) return false;
  const Type& from = expr.args[0]->type;
  const Type& to = expr.type;
  if (from.is_integer() && to.is_integer()) return from.id() <= to.id();
  if (!to.is(TypeId::decimal) || !(from.is_integer() || from.is(TypeId::decimal))) return false;
  return whole_digits(from) <= whole_digits(to) && (from.is_integer() || from.scale() <= to.scale());
}

bool is_comparison(const Expr& expr) {
  const std::string& name = expr.name;
  return expr.kind == Expr::Kind::call &&
         (name == "=" || name == "<=>" || name == "!=" || name == "<" || name == "<=" || name == ">" || name == ">=");
}

std::string mirrored(const std::string& comparison) {
  if (comparison == "<" || comparison == "<=") return ">" + comparison.substr(1);
  if (comparison == ">" || comparison == ">=") return "<" + comparison.substr(1);
  return comparison;
}

bool is_null(const ExprPtr& expr) { return expr->is_literal() && expr->value.is_null(); }
bool is_true(const ExprPtr& expr) { return expr->is_literal() && !expr->value.is_null() && expr->value.boolean(); }
bool is_false(const ExprPtr& expr) { return expr->is_literal() && !expr->value.is_null() && !expr->value.boolean(); }

ExprPtr predicate(std::string name, Exprs args) { return make_call(std::move(name), TypeId::boolean, std::move(args)); }

ExprPtr disjunction(Exprs terms) { return terms.size() == 1 ? terms[0] : predicate("or", std::move(terms)); }

Exprs disjuncts_of(const ExprPtr& condition) {
  if (!condition->is_call("or")) return {condition};
  Exprs terms;
  for (const ExprPtr& arg : condition->args) append(terms, disjuncts_of(arg));
  return terms;
}

ExprPtr only_if(const ExprPtr& condition, const ExprPtr& value) {
  return condition ? make_call("case", value->type, {condition, value, literal(value->type, {})}, true) : value;
}

ExprPtr result_of_no_rows(const ExprPtr& call, const Environment& environment) {
  const std::unique_ptr<Aggregator> aggregator = function_of(*call).aggregator(*call, environment);
  aggregator->resize(1);
  return literal(call->type, value_at(*aggregator->results(0, 1), 0));
}

ExprPtr or_else(const ExprPtr& value, const ExprPtr& fallback) {
  return is_null(fallback) ? value : make_call("coalesce", value->type, {value, fallback});
}

Attributes renewed(const Attributes& attributes) {
  Attributes fresh;
  fresh.reserve(attributes.size());
  for (const Attribute& old : attributes) fresh.push_back(new_attribute(old.name, old.type, old.nullable));
  return fresh;
}

Attribute as_nullable(Attribute attribute) {
  attribute.nullable = true;
  return attribute;
}

std::vector<NamedExpr> passed_on(const Attributes& attributes) {
  std::vector<NamedExpr> columns(attributes.size());
  std::ranges::transform(attributes, columns.begin(), pass_on);
  return columns;
}

bool is_passed_on(const NamedExpr& column) {
  return column.expr->is_column() && column.expr->id == column.attribute.id;
}

PlanPtr with_inputs(const PlanPtr& plan, std::vector<PlanPtr> inputs) {
  return inputs == plan->inputs ? plan : make_plan(plan->node, std::move(inputs));
}

PlanPtr map_inputs(const PlanPtr& plan, FunctionRef<PlanPtr(const PlanPtr&)> change) {
  std::vector<PlanPtr> inputs = plan->inputs;
  for (PlanPtr& input : inputs) input = change(input);
  return with_inputs(plan, std::move(inputs));
}

PlanPtr rewrite_plan(const PlanPtr& plan, FunctionRef<PlanPtr(const PlanPtr&)> change) {
  return change(map_inputs(plan, [&](const PlanPtr& input) { return rewrite_plan(input, change); }));
}

void for_each_plan(const PlanPtr& plan, FunctionRef<void(const PlanPtr&)> visit) {
  visit(plan);
  for (const PlanPtr& input : plan->inputs) for_each_plan(input, visit);
}

PlanPtr one_row() { return make_plan(node::Values{{}, {Exprs{}}}); }

bool is_one_row(const Plan& plan) {
  const auto* values = plan.as<node::Values>();
  return values != nullptr && values->output.empty() && values->rows.size() == 1;
}

PlanPtr no_rows(Attributes output) {
  ColumnSet seen;
  const bool repeats = !std::ranges::all_of(output, [&](const Attribute& one) { return seen.insert(one.id).second; });
  if (repeats) return renamed(no_rows(renewed(output)), output);
  return make_plan(node::Values{std::move(output), {}});
}

PlanPtr filtered(const PlanPtr& plan, Exprs terms) {
  return terms.empty() ? plan : make_plan(node::Filter{conjunction(std::move(terms))}, {plan});
}

PlanPtr joined(JoinType type, PlanPtr left, PlanPtr right, Exprs terms, Attribute exists) {
  return make_plan(node::Join{.type = type, .condition = conjunction(std::move(terms)), .exists = std::move(exists)},
                   {std::move(left), std::move(right)});
}

PlanPtr extended(const PlanPtr& plan, const std::vector<NamedExpr>& more) {
  if (more.empty()) return plan;
  std::vector<NamedExpr> columns = passed_on(plan->output);
  append(columns, more);
  return make_plan(node::Project{std::move(columns)}, {plan});
}

PlanPtr selected(const PlanPtr& plan, const Attributes& output, const Substitution& definitions) {
  if (definitions.empty() && std::ranges::equal(plan->output, output, {}, &Attribute::id, &Attribute::id)) return plan;
  std::vector<NamedExpr> columns;
  columns.reserve(output.size());
  for (const Attribute& attribute : output) {
    const auto found = definitions.find(attribute.id);
    columns.push_back({attribute, found == definitions.end() ? reference(attribute) : found->second});
  }
  return make_plan(node::Project{std::move(columns)}, {plan});
}

PlanPtr renamed(const PlanPtr& plan, const Attributes& output) {
  return selected(plan, output, renaming(output, plan->output));
}

bool is_deterministic_node(const Plan& plan) {
  bool all = true;
  for_each_expr(plan.node, [&all](const ExprPtr& expr) { all = all && (expr->is_column() || is_deterministic(expr)); });
  return all;
}

Attributes outer_columns(const PlanPtr& plan) {
  // Parents come first, so a node's inputs' columns are known by the time its expressions are read.
  ColumnSet known;
  Attributes read;
  find_outer_columns(plan, known, read);
  return read;
}

PlanPtr shareable(const PlanPtr& plan) {
  // What reads a recursion's last level has other rows at each level.
  bool varies = false;
  boost::unordered_flat_set<std::uint64_t> recursions;
  for_each_plan(plan, [&](const PlanPtr& part) {
    if (const auto* recursion = part->as<node::Recursion>()) recursions.insert(recursion->id);
    if (const auto* level = part->as<node::LastLevel>()) varies |= !recursions.contains(level->id);
  });
  if (varies || plan->as<node::Reuse>() != nullptr) return plan;
  return make_plan(node::Reuse{new_attribute({}, {}).id, plan->output}, {renew(plan)});
}

bool keeps_unmatched(JoinType type, std::size_t side) {
  if (side == 1) return type == JoinType::right || type == JoinType::full;
  return type != JoinType::inner && type != JoinType::semi && type != JoinType::right;
}

bool pads(JoinType type, std::size_t side) {
  if (type == JoinType::full) return true;
  return side == 0 ? type == JoinType::right : type == JoinType::left || type == JoinType::single;
}

}  // namespace sluice::sql::optimizer
