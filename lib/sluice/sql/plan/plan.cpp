#include "sluice/sql/plan/plan.hpp"

#include "sluice/base/overloaded.hpp"

namespace sluice::sql {
namespace {

using Attributes = std::vector<Attribute>;

void append(Attributes& output, const Attributes& more, bool made_nullable) {
  for (const Attribute& attribute : more) output.emplace_back(attribute).nullable |= made_nullable;
}

void append_made(Attributes& output, const auto& makers) {
  for (const auto& maker : makers) output.push_back(maker.attribute);
}

Attributes output_of(const Node& node, const std::vector<PlanPtr>& inputs) {
  Attributes output;
  std::visit(Overloaded{
                 [&](const node::Project& project) { append_made(output, project.columns); },
                 [&](const node::Aggregate& aggregate) {
                   append_made(output, aggregate.keys);
                   append_made(output, aggregate.aggregations);
                 },
                 [&](const node::Join& join) {
                   using enum JoinType;
                   append(output, inputs[0]->output, join.type == right || join.type == full);
                   if (join.type == exists)
                     output.push_back(join.exists);
                   else if (join.type != semi && join.type != anti)
                     append(output, inputs[1]->output, join.type != inner && join.type != right);
                 },
                 [&](const node::Window& window) {
                   output = inputs[0]->output;
                   append_made(output, window.calls);
                 },
                 [&](const node::Generate& generate) {
                   output = inputs[0]->output;
                   append(output, generate.made, generate.outer);
                 },
                 [&](const auto& other) {
                   if constexpr (requires { other.output; })
                     output = other.output;
                   else
                     output = inputs[0]->output;
                 },
             },
             node);
  return output;
}

/// `Held` is Node or const Node.
template <class Held, class Use>
void each_expr(Held& held, const Use& use) {
  const auto one = [&use](auto& expr) {
    if (expr) use(expr);
  };
  const auto each_of = [&one](auto& holders) {
    for (auto& holder : holders) one(holder.expr);
  };
  const auto each_in = [&one](auto& rows) {
    for (auto& row : rows)
      for (auto& expr : row) one(expr);
  };
  std::visit(
      [&]<class Kind>(Kind& node) {
        using Plain = std::remove_const_t<Kind>;
        if constexpr (std::is_same_v<Plain, node::Values>) each_in(node.rows);
        if constexpr (std::is_same_v<Plain, node::Generate>) one(node.rows);
        if constexpr (std::is_same_v<Plain, node::Watermark>) one(node.time);
        if constexpr (requires { node.projections; }) each_in(node.projections);
        if constexpr (requires { node.columns; }) each_of(node.columns);
        if constexpr (requires { node.keys; }) each_of(node.keys);
        if constexpr (requires { node.condition; }) one(node.condition);
        if constexpr (std::is_same_v<Plain, node::Aggregate>) {
          for (auto& aggregation : node.aggregations) {
            one(aggregation.call);
            one(aggregation.filter);
          }
        }
        if constexpr (std::is_same_v<Plain, node::Window>) {
          for (auto& key : node.partition) one(key);
          each_of(node.order);
          for (auto& call : node.calls)
            for (auto* expr : {&call.call, &call.frame.start_offset, &call.frame.end_offset, &call.filter}) one(*expr);
        }
      },
      held);
}

}  // namespace

PlanPtr make_plan(Node node, std::vector<PlanPtr> inputs) {
  Attributes output = output_of(node, inputs);
  return std::make_shared<const Plan>(Plan{std::move(node), std::move(inputs), std::move(output)});
}

NamedExpr pass_on(const Attribute& attribute) { return {attribute, reference(attribute)}; }

NamedExpr named(std::string name, ExprPtr expr) {
  return {new_attribute(std::move(name), expr->type, expr->nullable), std::move(expr)};
}

void for_each_expr(const Node& node, FunctionRef<void(const ExprPtr&)> visit) { each_expr(node, visit); }

Node map_exprs(Node node, FunctionRef<ExprPtr(const ExprPtr&)> change) {
  each_expr(node, [change](ExprPtr& expr) { expr = change(expr); });
  return node;
}

}  // namespace sluice::sql
