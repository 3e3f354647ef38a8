#include "sluice/sql/api/column.hpp"

#include <fmt/format.h>

#include "sluice/sql/parser/parser.hpp"
#include "sluice/sql/session/config.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

namespace kind = syntax::expr;

/// Unlike SQL's names, these need backquotes only around a dot.
syntax::Name split_name(std::string_view text) {
  syntax::Name parts(1);
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (quoted && text.substr(at).starts_with("``"))
      parts.back() += text[++at];
    else if (text[at] == '`')
      quoted = !quoted;
    else if (text[at] == '.' && !quoted)
      parts.emplace_back();
    else
      parts.back() += text[at];
  }
  if (quoted) fail("INVALID_ATTRIBUTE_NAME_SYNTAX", fmt::format("the name \"{}\" lacks a closing backquote", text));
  return parts;
}

Column::Syntax column_named(std::string_view text) {
  syntax::Name name = split_name(text);
  if (text != "*" && !text.ends_with(".*")) return syntax::make_expression(kind::Column{std::move(name)});
  name.pop_back();
  return syntax::make_expression(kind::Star{std::move(name)});
}

/// Inside another expression, an alias means nothing.
Column::Syntax operand_of(const Column& column) {
  const Column::Syntax& expression = column.expression();
  return expression->as<kind::Alias>() != nullptr ? expression->args[0] : expression;
}

Column wrap(syntax::ExpressionNode node, const Column& operand) {
  return Column(syntax::make_expression(std::move(node), {operand_of(operand)}));
}

template <class Change>
Column with_call_changed(const Column& column, std::string_view method, Change change) {
  const Column::Syntax expression = operand_of(column);
  const auto* const call = expression->as<kind::Call>();
  if (call == nullptr)
    throw UsageError(fmt::format("{}() applies to a call of an aggregate or window function", method));
  kind::Call changed = *call;
  change(changed);
  return Column(syntax::make_expression(std::move(changed), expression->args));
}

/// The arguments of what when() made.
syntax::Expressions branches_of(const Column::Syntax& expression, std::string_view method) {
  const auto* const call = expression->as<kind::Call>();
  if (call == nullptr || call->name != "case" || expression->args.size() % 2 != 0)
    throw UsageError(fmt::format("{}() must follow when(), and cannot follow otherwise()", method));
  return expression->args;
}

syntax::FrameBound bound_of(std::int64_t distance) {
  using Kind = syntax::FrameBound::Kind;
  if (distance == Window::kUnboundedPreceding) return {Kind::unbounded_preceding};
  if (distance == Window::kUnboundedFollowing) return {Kind::unbounded_following};
  if (distance == Window::kCurrentRow) return {Kind::current_row};
  const std::int64_t size = std::abs(distance);
  return {distance < 0 ? Kind::preceding : Kind::following,
          syntax::constant(std::in_range<std::int32_t>(size) ? TypeId::int32 : TypeId::int64, Value::of_integer(size))};
}

}  // namespace

Column::Column(const std::string& name) : expression_(column_named(name)) {}

Column Column::alias(std::string name) const { return alias({std::move(name)}); }
Column Column::alias(std::initializer_list<std::string> names) const { return wrap(kind::Alias{names}, *this); }
Column Column::cast(const Type& type) const { return wrap(kind::Cast{type}, *this); }
Column Column::cast(std::string_view type) const { return cast(parse_type(type)); }
Column Column::try_cast(std::string_view type) const { return wrap(kind::Cast{parse_type(type), true}, *this); }

Column Column::is_null() const { return call_function("isnull", {*this}); }
Column Column::is_not_null() const { return call_function("isnotnull", {*this}); }
Column Column::is_nan() const { return call_function("isnan", {*this}); }
Column Column::eq_null_safe(const Operand& other) const { return apply("<=>", *this, other); }
Column Column::like(const Operand& pattern) const { return apply("like", *this, pattern); }
Column Column::ilike(const Operand& pattern) const { return apply("ilike", *this, pattern); }
Column Column::rlike(const Operand& pattern) const { return apply("rlike", *this, pattern); }
Column Column::contains(const Operand& part) const { return apply("contains", *this, part); }
Column Column::starts_with(const Operand& part) const { return apply("startswith", *this, part); }
Column Column::ends_with(const Operand& part) const { return apply("endswith", *this, part); }
Column Column::operator!() const { return call_function("not", {*this}); }
Column Column::operator-() const { return call_function("negative", {*this}); }
Column Column::operator~() const { return call_function("~", {*this}); }

Column Column::isin(const std::vector<Operand>& values) const {
  Columns args{*this};
  for (const Operand& value : values) args.push_back(value.column());
  return values.empty() ? lit(false) : call_function("in", args);
}

Column Column::between(const Operand& low, const Operand& high) const {
  return call_function("between", {*this, low.column(), high.column()});
}

Column Column::substr(const Operand& position, const Operand& length) const {
  return call_function("substring", {*this, position.column(), length.column()});
}

Column Column::operator[](const Operand& key) const {
  return Column(syntax::make_expression(kind::Subscript{}, {operand_of(*this), operand_of(key.column())}));
}

Column Column::when(const Column& condition, const Operand& value) const {
  syntax::Expressions args = branches_of(expression(), "when");
  args.insert(args.end(), {operand_of(condition), operand_of(value.column())});
  return Column(syntax::call("case", std::move(args)));
}

Column Column::otherwise(const Operand& value) const {
  syntax::Expressions args = branches_of(expression(), "otherwise");
  args.push_back(operand_of(value.column()));
  return Column(syntax::call("case", std::move(args)));
}

Column Column::distinct() const {
  return with_call_changed(*this, "distinct", [](kind::Call& call) { call.distinct = true; });
}

Column Column::filter(const Column& condition) const {
  return with_call_changed(*this, "filter", [&](kind::Call& call) { call.filter = operand_of(condition); });
}

Column Column::ignore_nulls() const {
  return with_call_changed(*this, "ignore_nulls", [](kind::Call& call) { call.ignore_nulls = true; });
}

Column Column::over(const Window& window) const {
  return with_call_changed(*this, "over", [&](kind::Call& call) { call.over = window.spec(); });
}

const Column::Syntax& Column::expression() const {
  if (order_) fail("UNSUPPORTED_EXPR_FOR_OPERATOR", "asc() and desc() make keys to sort by, and not values");
  return expression_;
}

syntax::SortOrder Column::sort_order() const {
  const Order order = order_.value_or(Order{false, true});
  return {operand_of(Column(expression_)), order.descending, order.nulls_first};
}

Column Column::ordered(bool descending, bool nulls_first) const {
  Column key(expression_);
  key.order_ = {descending, nulls_first};
  return key;
}

Column Column::apply(const char* function, const Operand& a, const Operand& b) {
  return call_function(function, {a.column(), b.column()});
}

// A loop may join thousands of conditions, so they are kept flat.
Column Column::connect(const char* function, const Operand& a, const Operand& b) {
  const Syntax left = operand_of(a.column());
  const auto* const call = left->as<kind::Call>();
  syntax::Expressions terms = call != nullptr && call->name == function ? left->args : syntax::Expressions{left};
  terms.push_back(operand_of(b.column()));
  return Column(syntax::call(function, std::move(terms)));
}

Operand::Operand(Type type, Value value) : column_(syntax::constant(std::move(type), std::move(value))) {}

Window Window::partition_by(Columns keys) const {
  Window window = *this;
  window.partition_ = std::move(keys);
  return window;
}

Window Window::order_by(Columns keys) const {
  Window window = *this;
  window.order_ = std::move(keys);
  return window;
}

Window Window::rows_between(std::int64_t start, std::int64_t end) const {
  Window window = *this;
  window.frame_ = {false, start, end};
  return window;
}

Window Window::range_between(std::int64_t start, std::int64_t end) const {
  Window window = *this;
  window.frame_ = {true, start, end};
  return window;
}

syntax::WindowSpec Window::spec() const {
  syntax::WindowSpec made{expressions_of(partition_), sort_orders_of(order_)};
  if (frame_) made.frame = {frame_->by_range, bound_of(frame_->start), bound_of(frame_->end)};
  return made;
}

Column expr(std::string_view text, const std::string& time_zone) {
  return Column(parse_expression(text, {time_zone, Config().environment().now}));
}

Column call_function(std::string_view name, const Columns& args) {
  const bool names_fields = name == "struct";
  syntax::Expressions operands;
  operands.reserve(args.size());
  for (const Column& arg : args) operands.push_back(names_fields ? arg.expression() : operand_of(arg));
  return Column(syntax::call(lower_case(name), std::move(operands)));
}

Column when(const Column& condition, const Operand& value) {
  return call_function("case", {condition, value.column()});
}

Column lambda(std::vector<std::string> parameters, const Column& body) {
  return wrap(kind::Lambda{std::move(parameters)}, body);
}

syntax::Expressions expressions_of(const Columns& columns) {
  syntax::Expressions expressions;
  expressions.reserve(columns.size());
  for (const Column& column : columns) expressions.push_back(column.expression());
  return expressions;
}

std::vector<syntax::SortOrder> sort_orders_of(const Columns& columns) {
  std::vector<syntax::SortOrder> orders;
  orders.reserve(columns.size());
  for (const Column& column : columns) orders.push_back(column.sort_order());
  return orders;
}

}  // namespace sluice::sql
