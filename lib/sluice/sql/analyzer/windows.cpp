// Binds calls with an OVER clause, and checks their frames.
#include <fmt/format.h>

#include <algorithm>

#include "sluice/sql/analyzer/binder.hpp"
#include "sluice/sql/functions/coercion.hpp"

namespace sluice::sql::analyzer {
namespace {

using BoundKind = syntax::FrameBound::Kind;
using Bound = WindowFrame::Bound;

[[noreturn]] void fail_frame(std::string_view kind, const std::string& message) {
  fail(fmt::format("DATATYPE_MISMATCH.{}", kind), message);
}

Bound bound_of(const syntax::FrameBound& bound) {
  return bound.distance ? Bound::offset : bound.kind == BoundKind::current_row ? Bound::current_row : Bound::unbounded;
}

bool is_interval(const Type& type) { return type.is_ansi_interval() || type.is(TypeId::interval); }

/// Whether a RANGE frame can measure a key in such distances.
bool measures(const Type& key, const Type& distance) {
  if (key.is(TypeId::date))
    return distance.is(TypeId::int32) || distance.is(TypeId::year_month) ||
           (distance.is(TypeId::day_time) && distance.last_unit() == IntervalUnit::day);
  if (key.is_timestamp()) return is_interval(distance);
  return key == distance;
}

/// The ranking functions, lag and lead have frames of their own.
void check_own_frame(const Function& function, const syntax::WindowSpec& window) {
  if (window.order.empty())
    fail("WINDOW_FUNCTION_REQUIRES_ORDER", fmt::format("the window of `{}` needs an ORDER BY", function.name));
  if (!window.frame || function.name == "nth_value") return;
  const syntax::Frame& frame = *window.frame;
  if (function.name == "lag" || function.name == "lead" || frame.by_range != (function.name == "cume_dist") ||
      frame.start.kind != BoundKind::unbounded_preceding || frame.end.kind != BoundKind::current_row)
    fail("WINDOW_FUNCTION_AND_FRAME_MISMATCH", fmt::format("`{}` cannot be given that frame", function.name));
}

bool same_keys(const node::Window& a, const node::Window& b) {
  return std::ranges::equal(a.partition, b.partition, equivalent) &&
         std::ranges::equal(a.order, b.order, [](const SortKey& x, const SortKey& y) {
           return x.descending == y.descending && x.nulls_first == y.nulls_first && equivalent(x.expr, y.expr);
         });
}

bool same_call(const WindowCall& a, const WindowCall& b) {
  return equivalent(a.call, b.call) && a.frame.by_range == b.frame.by_range && a.frame.start == b.frame.start &&
         a.frame.end == b.frame.end && equivalent(a.frame.start_offset, b.frame.start_offset) &&
         equivalent(a.frame.end_offset, b.frame.end_offset);
}

}  // namespace

ExprPtr Binder::bind_window(const Function& function, const syntax::Expression& expression, const expr::Call& written) {
  if (written.distinct) fail("DISTINCT_WINDOW_FUNCTION_UNSUPPORTED", "a window function cannot take DISTINCT");
  if (written.filter) fail("UNSUPPORTED_FEATURE.WINDOW_AGGREGATE_WITH_FILTER", "a window function cannot take FILTER");
  const Override inside(in_window_, true);
  const syntax::WindowSpec& spec = *written.over;
  CallSite site = bind_site(function, expression, written);
  node::Window window;
  for (const syntax::ExpressionPtr& key : spec.partition) {
    window.partition.push_back(bind(*key));
    require_orderable(window.partition.back(), "EXPRESSION_TYPE_IS_NOT_ORDERABLE", "a window's partition key");
  }
  window.order = bind_order(spec.order);

  Exprs operands = site.args;
  operands.insert(operands.end(), window.partition.begin(), window.partition.end());
  for (const SortKey& key : window.order) operands.push_back(key.expr);
  for (const ExprPtr& operand : operands) {
    if (operand->is_column() && is_outer(operand->id)) require_local("a window");
    for (const ExprPtr& parameter : lambda_parameters_)
      if (reads_any(operand, std::vector{attribute_of(*parameter)}))
        refuse("a window function of a lambda's parameter");
  }

  const bool ordered = !window.order.empty();
  const WindowFrame frame =
      spec.frame ? bind_frame(*spec.frame, window.order)
                 : WindowFrame{ordered, Bound::unbounded, ordered ? Bound::current_row : Bound::unbounded};
  if (function.kind == Function::Kind::window) check_own_frame(function, spec);
  if ((function.name != "mode" && !site.within_group.empty()) || function.name == "median")
    if (ordered || frame.start != Bound::unbounded || frame.end != Bound::unbounded)
      fail("INVALID_WINDOW_SPEC_FOR_AGGREGATION_FUNC",
           fmt::format("the window of `{}` can have no ORDER BY or frame", written.name));

  site.window_order = window.order;
  return rewrite(sql::bind_call(std::move(site)), [&](const ExprPtr& part) {
    if (part->kind != Expr::Kind::call || function_of(*part).kind == Function::Kind::scalar) return part;
    return add_window_call(window, {new_attribute(written.name, part->type, part->nullable), part, frame});
  });
}

WindowFrame Binder::bind_frame(const syntax::Frame& written, std::vector<SortKey>& order) {
  if (written.start.kind == BoundKind::unbounded_following || written.end.kind == BoundKind::unbounded_preceding)
    fail_frame("SPECIFIED_WINDOW_FRAME_INVALID_BOUND", "the frame ends before it starts");
  WindowFrame frame{written.by_range, bound_of(written.start), bound_of(written.end)};
  const bool has_offset = written.start.distance || written.end.distance;
  if (frame.by_range && order.empty() && (frame.start != Bound::unbounded || frame.end != Bound::unbounded))
    fail_frame("RANGE_FRAME_WITHOUT_ORDER", "a RANGE frame needs an ORDER BY");
  if (frame.by_range && has_offset && order.size() > 1)
    fail_frame("RANGE_FRAME_MULTI_ORDER", "a RANGE frame with a distance needs just one sort key");

  // A literal, which is negative for PRECEDING.
  const auto distance_of = [&](const syntax::FrameBound& bound) -> ExprPtr {
    if (!bound.distance) return nullptr;
    ExprPtr distance = bind(*bound.distance);
    if (!is_foldable(distance))
      fail_frame("SPECIFIED_WINDOW_FRAME_WITHOUT_FOLDABLE", "a frame's bound must be a constant");
    const Type key = frame.by_range ? order[0].expr->type : TypeId::int32;
    if (frame.by_range && (key.is_ansi_interval() ? distance->type.id() == key.id() : key.is_numeric()))
      distance = cast_to(distance, key);
    const Type type = distance->type;
    if (frame.by_range ? !type.is_numeric() && !is_interval(type) : !type.is(TypeId::int32))
      fail_frame("SPECIFIED_WINDOW_FRAME_UNACCEPTED_TYPE",
                 fmt::format("a bound of this frame cannot be {}", type.sql()));
    if (!measures(key, type))
      fail_frame(key.is(TypeId::date) || key.is_timestamp() || key.is_ansi_interval()
                     ? "RANGE_FRAME_INVALID_TYPE"
                     : "SPECIFIED_WINDOW_FRAME_UNACCEPTED_TYPE",
                 fmt::format("a sort key of type {} cannot have bounds of type {}", key.sql(), type.sql()));
    Value value = evaluate_constant(bound.kind == BoundKind::preceding ? call("negative", {distance}) : distance,
                                    analysis_.environment);
    if (value.is_null()) fail_frame("SPECIFIED_WINDOW_FRAME_UNACCEPTED_TYPE", "a frame's bound cannot be null");
    return literal(type, std::move(value));
  };
  frame.start_offset = distance_of(written.start);
  frame.end_offset = distance_of(written.end);
  if (frame.start_offset && frame.end_offset) {
    if (frame.start_offset->type != frame.end_offset->type)
      fail_frame("SPECIFIED_WINDOW_FRAME_DIFF_TYPES", "the frame's bounds differ in type");
    if (!frame.start_offset->type.is(TypeId::interval) &&
        compare(frame.start_offset->value, frame.end_offset->value) > 0)
      fail_frame("SPECIFIED_WINDOW_FRAME_WRONG_COMPARISON", "the frame ends before it starts");
  }
  if (!frame.by_range || !has_offset) return frame;

  // A decimal's bound may need a digit more than the key has, and the two must be of one type.
  SortKey& key = order[0];
  const ExprPtr value = key.expr;
  for (ExprPtr* offset : {&frame.start_offset, &frame.end_offset}) {
    if (!*offset) continue;
    *offset = call(key.descending ? "-" : "+", {value, *offset});
    if (value->type.is(TypeId::decimal)) key.expr = cast_to(value, (*offset)->type);
    *offset = cast_to(*offset, key.expr->type);
  }
  return frame;
}

ExprPtr Binder::add_window_call(node::Window window, WindowCall computed) {
  ExprPtr result = reference(computed.attribute);
  const auto known =
      std::ranges::find_if(windows, [&window](const node::Window& other) { return same_keys(other, window); });
  if (known == windows.end() || reads_window(computed.call)) {
    window.calls = {std::move(computed)};
    windows.push_back(std::move(window));
    return result;
  }
  for (const WindowCall& other : known->calls)
    if (same_call(other, computed)) return reference(other.attribute);
  known->calls.push_back(std::move(computed));
  return result;
}

}  // namespace sluice::sql::analyzer
