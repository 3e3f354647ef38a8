#include "sluice/sql/analyzer/time_window.hpp"

#include <algorithm>

#include "sluice/sql/analyzer/plans.hpp"
#include "sluice/sql/functions/time_windows.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql::analyzer {

bool is_time_window(std::string_view function) { return function == "window" || function == "session_window"; }

ExprPtr TimeWindow::set_aside(const ExprPtr& call) {
  if (call_ && !equivalent(call_, call)) refuse("a SELECT with two different windows of time");
  if (call_) return window_;
  call_ = call;
  Exprs bounds(call->args.size());
  for (ExprPtr& bound : bounds) bound = reference(new_attribute(call->name, call->type.child(), false));
  window_ = make_call(call->is_call("window") ? "window_from" : call->name, call->type, bounds, false, call->value);
  return window_;
}

ExprPtr TimeWindow::find(std::string_view name) const {
  return call_ && same_name(name, call_->name) ? window_ : nullptr;
}

bool TimeWindow::adds(ColumnId id) const {
  return window_ && std::ranges::contains(window_->args, id, [](const ExprPtr& bound) { return bound->id; });
}

PlanPtr TimeWindow::add_to(const PlanPtr& input, const Environment& environment) const {
  if (!call_) return input;
  if (!reads_only(call_, input->output)) refuse("a window of a time that is not computed from the input's columns");
  const auto where = [&environment](const PlanPtr& plan, std::string test, Exprs args) {
    return make_plan(node::Filter{bind_call(std::move(test), std::move(args), environment)}, {plan});
  };
  const ExprPtr& time = call_->args[0];
  const Attribute start = attribute_of(*window_->args[0]);
  if (call_->is_call("session_window")) {
    const std::vector<NamedExpr> bounds{{start, time}, {attribute_of(*window_->args[1]), call_->args[1]}};
    return add_columns(where(input, "<", call_->args), bounds);
  }
  if (const WindowSpacing spacing = spacing_of(*call_); spacing.slide < spacing.length) {
    const ExprPtr starts = make_call("window_starts", Type::array(time->type, false), {time}, false, call_->value);
    return make_plan(node::Generate{starts, {start}, true}, {input});
  }
  const NamedExpr column{start, make_call("window_start", time->type, {time}, false, call_->value)};
  return add_columns(where(input, "isnotnull", {time}), {&column, 1});
}

}  // namespace sluice::sql::analyzer
