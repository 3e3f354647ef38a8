#include "sluice/streaming/plan/event_time.hpp"

#include <fmt/format.h>

#include "sluice/sql/functions/time_windows.hpp"
#include "sluice/streaming/plan/probe.hpp"

namespace sluice::streaming {
namespace {

std::optional<EventTime> event_time_of(const ExprPtr& expr, const EventTimes& times) {
  if (expr->is_column()) return times.contains(expr->id) ? std::optional(times.at(expr->id)) : std::nullopt;
  const bool is_start = expr->is_call("window_start") || expr->is_call("window_starts");
  if (!is_start && !expr->is_call("window_from") && !expr->is_call("session_window") && !expr->is_call("window_time"))
    return {};
  return event_time_of(expr->args[0], times).transform([&](EventTime time) {
    return EventTime{time.delay, is_start ? sql::spacing_of(*expr).length : 0};
  });
}

}  // namespace

EventTimes event_times_of(const sql::Plan& plan, const EventTimes& below) {
  EventTimes times;
  const auto define = [&](const Attribute& column, const ExprPtr& expr) {
    if (const std::optional<EventTime> time = event_time_of(expr, below)) times.emplace(column.id, *time);
  };
  for (const Attribute& column : plan.output) define(column, sql::reference(column));

  if (const auto* watermark = plan.as<node::Watermark>()) {
    times = {{watermark->time->id, {watermark->delay}}};
  } else if (const auto* project = plan.as<node::Project>()) {
    for (const sql::NamedExpr& column : project->columns) define(column.attribute, column.expr);
  } else if (const auto* aggregate = plan.as<node::Aggregate>()) {
    for (const sql::NamedExpr& key : aggregate->keys) define(key.attribute, key.expr);
    // What a deduplication keeps of its other columns is the first row's.
    if (aggregate->purpose != node::Aggregate::Purpose::grouping)
      for (const sql::Aggregation& first : aggregate->aggregations) define(first.attribute, first.call->args[0]);
  } else if (const auto* generate = plan.as<node::Generate>(); generate != nullptr && generate->whole) {
    define(generate->made.back(), generate->rows);
  } else if (const auto* expand = plan.as<node::Expand>()) {
    const plans::Substitution unvaried = plans::unvaried_columns(*expand);
    for (const Attribute& column : plan.output)
      if (unvaried.contains(column.id)) define(column, unvaried.at(column.id));
  } else if (plan.as<node::Union>() != nullptr) {
    for (std::size_t i = 0; i < plan.output.size(); ++i)
      define(plan.output[i], sql::reference(plan.inputs[0]->output[i]));
  }
  return times;
}

ExprPtr moment_of(const ExprPtr& value, EventTime time) {
  const ExprPtr micros =
      sql::shifted_micros(value->type.is(sql::TypeId::structure) ? sql::window_end(value) : value, time.shift);
  return plans::or_else(micros, bigint(kNever));
}

ExprPtr only_moment(std::span<const Attribute> columns, const EventTimes& times, std::string_view user) {
  const Attribute* found = nullptr;
  for (const Attribute& column : columns) {
    if (!times.contains(column.id)) continue;
    if (found != nullptr)
      refuse_in_stream(fmt::format("{} of two event times, `{}` and `{}`,", user, found->name, column.name),
                       "drop one, or cast it to another type");
    found = &column;
  }
  return found != nullptr ? moment_of(sql::reference(*found), times.at(found->id)) : nullptr;
}

}  // namespace sluice::streaming
