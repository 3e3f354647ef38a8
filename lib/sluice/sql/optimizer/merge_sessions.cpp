// Turns grouping by session_window() into grouping by the start of the merged session, which window functions find: in
// the order of time, a row opens a session if it starts after all before it have ended.
#include "sluice/sql/functions/time_windows.hpp"
#include "sluice/sql/optimizer/rules.hpp"

namespace sluice::sql::optimizer {
namespace {

bool is_session(const ExprPtr& expr, const Plan& input) {
  if (!expr->is_column()) return expr->is_call("session_window");
  if (const auto* project = input.as<node::Project>()) {
    for (const NamedExpr& column : project->columns)
      if (column.attribute.id == expr->id) return is_session(column.expr, *input.inputs[0]);
  }
  return input.inputs.size() == 1 && input.as<node::Aggregate>() == nullptr &&
         reads_only(expr, input.inputs[0]->output) && is_session(expr, *input.inputs[0]);
}

PlanPtr by_merged_sessions(const PlanPtr& plan, std::size_t position, const Environment& environment) {
  const auto call = [&environment](std::string name, Exprs args) {
    return bind_call(std::move(name), std::move(args), environment);
  };
  node::Aggregate aggregate = *plan->as<node::Aggregate>();
  const NamedExpr session = aggregate.keys[position];
  aggregate.keys.erase(aggregate.keys.begin() + static_cast<std::ptrdiff_t>(position));

  std::vector columns{named("start", window_start(session.expr)), named("end", window_end(session.expr))};
  const ExprPtr start = reference(columns[0].attribute);
  const ExprPtr end = reference(columns[1].attribute);
  Exprs partition;
  for (NamedExpr& key : aggregate.keys) {
    if (!key.expr->is_column()) key.expr = reference(columns.emplace_back(named("key", key.expr)).attribute);
    partition.push_back(key.expr);
  }
  PlanPtr rows = extended(plan->inputs[0], columns);
  const auto running_max = [&](const ExprPtr& value, WindowFrame frame) {
    const WindowCall computed{new_attribute("session", start->type), call("max", {value}), std::move(frame)};
    rows = make_plan(node::Window{partition, {{start}}, {computed}}, {rows});
    return reference(computed.attribute);
  };
  const ExprPtr reach = running_max(end, {.end = WindowFrame::Bound::offset, .end_offset = integer_literal(-1)});
  const ExprPtr opens = call("or", {call("isnull", {reach}), call(">", {start, reach})});
  const ExprPtr opening =
      running_max(only_if(opens, start), {.by_range = true, .end = WindowFrame::Bound::current_row});

  aggregate.keys.push_back(pass_on(attribute_of(*opening)));
  const Attribute closing = new_attribute("end", end->type);
  aggregate.aggregations.push_back({closing, call("max", {end})});
  const ExprPtr merged =
      call("named_struct", {string_literal("start"), opening, string_literal("end"), reference(closing)});
  return selected(make_plan(std::move(aggregate), {rows}), plan->output, {{session.attribute.id, merged}});
}

}  // namespace

std::optional<std::size_t> session_key(const Plan& plan) {
  const auto* aggregate = plan.as<node::Aggregate>();
  if (aggregate == nullptr || aggregate->purpose != node::Aggregate::Purpose::grouping) return {};
  for (std::size_t key = 0; key < aggregate->keys.size(); ++key) {
    const ExprPtr& expr = aggregate->keys[key].expr;
    if (expr->type.is(TypeId::structure) && is_session(expr, *plan.inputs[0])) return key;
  }
  return {};
}

PlanPtr merge_sessions(const PlanPtr& plan, const Environment& environment) {
  return rewrite_plan(plan, [&](const PlanPtr& part) {
    const std::optional<std::size_t> key = session_key(*part);
    return key ? by_merged_sessions(part, *key, environment) : part;
  });
}

}  // namespace sluice::sql::optimizer
