#include "sluice/streaming/plan/group_states.hpp"

#include <fmt/format.h>

#include "sluice/sql/functions/aggregate_states.hpp"
#include "sluice/sql/functions/time_windows.hpp"
#include "sluice/sql/optimizer/roll_up.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::streaming {
namespace {

std::string text_of_setting(const sql::Value& value) {
  return std::visit(
      []<class Held>(const Held& held) -> std::string {
        if constexpr (std::is_same_v<Held, sql::Value::List>) {
          std::string text;
          for (const sql::Value& each : held) text += text_of_setting(each) + ";";
          return text;
        } else if constexpr (std::is_same_v<Held, std::monostate> || std::is_same_v<Held, sql::Interval>) {
          return {};
        } else {
          return fmt::to_string(held);
        }
      },
      value.held());
}

}  // namespace

GroupStates::GroupStates(const Step& step)
    : plan_(step.plan()), node_(*plan_->as<node::Aggregate>()), partial_{node_.keys, {}}, layout_{step.name(), {}} {
  for (const sql::NamedExpr& key : node_.keys) layout_.columns.push_back(key.attribute);
  layout_.moment = only_moment(layout_.columns, step.event_times(), "an aggregation");
  if (step.mode() == OutputMode::append && !layout_.moment)
    sql::fail("STREAMING_OUTPUT_MODE.UNSUPPORTED_OPERATION",
              "in append mode a group is written once a watermark has passed it, so an aggregation must group by an "
              "event time that has a watermark, or by a window of it; or else use update or complete mode");
  for (const sql::Aggregation& each : node_.aggregations) {
    if (each.distinct && !plans::is_extreme(*each.call))
      refuse_in_stream(fmt::format("`{}` with DISTINCT", each.call->name),
                       "use approx_count_distinct, or drop duplicates first");
    // The types of states do not depend on the session.
    const ExprPtr state = sql::state_of(each.call, {});
    layout_.columns.push_back(sql::new_attribute(each.attribute.name, state->type, false));
    partial_.aggregations.push_back({layout_.columns.back(), state, false, each.filter});
  }
}

Attributes GroupStates::keys() const {
  return {layout_.columns.begin(), layout_.columns.begin() + std::ssize(node_.keys)};
}

std::string GroupStates::signature() const {
  std::string text = fmt::format("by {}, format {}", names_and_types(keys()), sql::kAggregateStateFormat);
  for (std::size_t i = 0; i < node_.aggregations.size(); ++i) {
    const sql::Expr& call = *node_.aggregations[i].call;
    std::string operands;
    sql::for_each_node(node_.aggregations[i].call, [&operands](const ExprPtr& part) {
      if (part->is_column()) operands += part->name + ";";
    });
    text += fmt::format(", {}[{}]({}) {} as {}", call.name, text_of_setting(call.value), operands, call.type.name(),
                        partial_.aggregations[i].attribute.type.name());
  }
  return text;
}

PlanPtr GroupStates::states_of(const PlanPtr& rows, std::optional<std::size_t> session) const {
  if (!rows) return nullptr;
  node::Aggregate aggregate = partial_;
  if (session) {
    ExprPtr& key = aggregate.keys[*session].expr;
    key = sql::bind_call(
        "named_struct",
        {sql::string_literal("start"), sql::window_start(key), sql::string_literal("end"), sql::window_end(key)}, {});
    aggregate.keys[*session] = sql::named("session", key);
  }
  return united(layout_.columns, {sql::make_plan(std::move(aggregate), {gathered_if_small(rows)})});
}

PlanPtr GroupStates::merged(const PlanPtr& states, std::optional<std::size_t> session) const {
  if (!states) return nullptr;
  node::Aggregate aggregate{plans::passed_on(keys()), {}};
  if (session) {
    const ExprPtr key = aggregate.keys[*session].expr;
    aggregate.keys[*session] = sql::named(
        key->name, sql::make_call("session_window", key->type, {sql::window_start(key), sql::window_end(key)}));
  }
  for (std::size_t i = 0; i < node_.aggregations.size(); ++i) {
    const Attribute& state = partial_.aggregations[i].attribute;
    aggregate.aggregations.push_back({sql::new_attribute(state.name, state.type, false),
                                      sql::merge_states(node_.aggregations[i].call, sql::reference(state))});
  }
  if (states->output.size() > layout_.columns.size())
    aggregate.aggregations.push_back({sql::new_attribute("is_new", sql::TypeId::boolean),
                                      sql::bind_call("max", {sql::reference(layout_.is_new)}, {})});
  return united(states->output, {sql::make_plan(std::move(aggregate), {states})});
}

PlanPtr GroupStates::results_of(const PlanPtr& states) const {
  if (!states) return nullptr;
  plans::Substitution results;
  for (std::size_t i = 0; i < node_.aggregations.size(); ++i)
    results.emplace(node_.aggregations[i].attribute.id,
                    sql::finish_state(node_.aggregations[i].call, sql::reference(partial_.aggregations[i].attribute)));
  return plans::selected(states, plan_->output, results);
}

}  // namespace sluice::streaming
