#include "sluice/sql/analyzer/plans.hpp"

#include <algorithm>
#include <unordered_set>

#include "sluice/sql/functions/coercion.hpp"

namespace sluice::sql::analyzer {
namespace {

void for_each_subquery(const ExprPtr& expr, FunctionRef<void(const PlanPtr&)> visit) {
  for_each_node(expr, [visit](const ExprPtr& part) {
    if (part->query) visit(part->query);
  });
}

/// Null if the column is out of reach.
PlanPtr expose_one(const PlanPtr& plan, ColumnId id) {
  if (has_column(plan->output, id)) return plan;
  if (plan->as<node::Aggregate>() || plan->as<node::Union>() || plan->as<node::Reuse>() ||
      plan->as<node::Recursion>() || plan->as<node::Custom>())
    return nullptr;
  for (std::size_t side = 0; side < plan->inputs.size(); ++side) {
    const PlanPtr input = expose_one(plan->inputs[side], id);
    if (!input) continue;
    const Attribute& column = *std::ranges::find(input->output, id, &Attribute::id);
    Node changed = plan->node;
    if (auto* project = std::get_if<node::Project>(&changed)) project->columns.push_back(pass_on(column));
    if (auto* expand = std::get_if<node::Expand>(&changed)) {
      expand->output.push_back(column);
      for (Exprs& projection : expand->projections) projection.push_back(reference(column));
    }
    std::vector<PlanPtr> inputs = plan->inputs;
    inputs[side] = input;
    PlanPtr wider = make_plan(std::move(changed), std::move(inputs));
    if (has_column(wider->output, id)) return wider;
  }
  return nullptr;
}

}  // namespace

bool holds_map(const Type& type) {
  return type.is(TypeId::map) || std::ranges::any_of(type.fields(), holds_map, &Field::type);
}

bool has_column(std::span<const Attribute> attributes, ColumnId id) {
  return std::ranges::contains(attributes, id, &Attribute::id);
}

Attribute renewed(const Attribute& attribute) {
  return new_attribute(attribute.name, attribute.type, attribute.nullable);
}

std::vector<Attribute> renewed(std::span<const Attribute> attributes) {
  std::vector<Attribute> copies;
  copies.reserve(attributes.size());
  for (const Attribute& attribute : attributes) copies.push_back(renewed(attribute));
  return copies;
}

Exprs references_to(std::span<const Attribute> attributes) {
  Exprs references(attributes.size());
  std::ranges::transform(attributes, references.begin(), reference);
  return references;
}

ExprPtr field_of(const ExprPtr& structure, std::size_t position) {
  const Field& field = structure->type.fields()[position];
  return make_call("get_field", field.type, {structure}, field.nullable, Value::of_integer(position));
}

ExprPtr lambda_of(const ExprPtr& body, Exprs parameters) {
  parameters.insert(parameters.begin(), body);
  return std::make_shared<const Expr>(Expr{Expr::Kind::lambda, body->type, body->nullable, {}, std::move(parameters)});
}

PlanPtr one_row() { return make_plan(node::Values{{}, {Exprs{}}}); }

PlanPtr keep_columns(const PlanPtr& plan, std::span<const Attribute> columns) {
  if (std::ranges::equal(plan->output, columns, {}, &Attribute::id, &Attribute::id)) return plan;
  std::vector<NamedExpr> kept(columns.size());
  std::ranges::transform(columns, kept.begin(), pass_on);
  return make_plan(node::Project{std::move(kept)}, {plan});
}

PlanPtr add_columns(const PlanPtr& plan, std::span<const NamedExpr> more) {
  if (more.empty()) return plan;
  std::vector<NamedExpr> columns(plan->output.size());
  std::ranges::transform(plan->output, columns.begin(), pass_on);
  columns.insert(columns.end(), more.begin(), more.end());
  return make_plan(node::Project{std::move(columns)}, {plan});
}

PlanPtr cast_columns(const PlanPtr& plan, std::span<const Type> types) {
  if (std::ranges::equal(plan->output, types, {}, &Attribute::type)) return plan;
  std::vector<NamedExpr> columns;
  columns.reserve(types.size());
  for (std::size_t i = 0; i < types.size(); ++i) {
    const Attribute& column = plan->output[i];
    columns.push_back(column.type == types[i] ? pass_on(column)
                                              : named(column.name, cast_to(reference(column), types[i])));
  }
  return make_plan(node::Project{std::move(columns)}, {plan});
}

PlanPtr expose(PlanPtr plan, const ColumnIds& ids) {
  for (const ColumnId id : ids)
    if (PlanPtr wider = expose_one(plan, id)) plan = std::move(wider);
  return plan;
}

void for_each_plan(const PlanPtr& root, FunctionRef<void(const Plan&)> visit) {
  std::vector<const Plan*> pending{root.get()};
  const auto add = [&pending](const PlanPtr& plan) { pending.push_back(plan.get()); };
  while (!pending.empty()) {
    const Plan& plan = *pending.back();
    pending.pop_back();
    visit(plan);
    std::ranges::for_each(plan.inputs, add);
    for_each_expr(plan.node, [&add](const ExprPtr& expr) { for_each_subquery(expr, add); });
  }
}

PlanPtr rewrite_plan(const PlanPtr& plan, FunctionRef<PlanPtr(const PlanPtr&)> change) {
  std::vector<PlanPtr> inputs = plan->inputs;
  for (PlanPtr& input : inputs) input = rewrite_plan(input, change);
  bool changed = inputs != plan->inputs;
  Node node = map_exprs(plan->node, [&](const ExprPtr& expr) {
    return rewrite(expr, [&](const ExprPtr& part) -> ExprPtr {
      if (!part->query) return part;
      Expr subquery = *part;
      subquery.query = rewrite_plan(part->query, change);
      changed |= subquery.query != part->query;
      return std::make_shared<const Expr>(std::move(subquery));
    });
  });
  if (!changed) return change(plan);
  return change(make_plan(std::move(node), std::move(inputs)));
}

ColumnIds outer_columns(const PlanPtr& plan) {
  std::unordered_set<ColumnId> made;
  ColumnIds read;
  for_each_plan(plan, [&](const Plan& part) {
    for (const Attribute& attribute : part.output) made.insert(attribute.id);
    for_each_expr(part.node, [&read](const ExprPtr& expr) { add_columns_of(expr, read); });
  });
  std::erase_if(read, [&made](ColumnId id) { return made.contains(id); });
  return read;
}

ColumnIds free_columns(const ExprPtr& expr) {
  ColumnIds ids;
  add_columns_of(expr, ids);
  for_each_subquery(expr,
                    [&ids](const PlanPtr& query) { std::ranges::copy(outer_columns(query), back_inserter(ids)); });
  return ids;
}

bool reads_any(const ExprPtr& expr, std::span<const Attribute> attributes) {
  return !attributes.empty() &&
         std::ranges::any_of(free_columns(expr), [attributes](ColumnId id) { return has_column(attributes, id); });
}

}  // namespace sluice::sql::analyzer
