// Calls of functions, those with a syntax of their own, and their windows.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sluice/sql/parser/grammar.hpp"

namespace sluice::sql::parser {
namespace {

using namespace syntax;

FrameBound frame_bound(Cursor& in) {
  if (in.accept("UNBOUNDED PRECEDING")) return {FrameBound::Kind::unbounded_preceding};
  if (in.accept("UNBOUNDED FOLLOWING")) return {FrameBound::Kind::unbounded_following};
  if (in.accept("CURRENT ROW")) return {FrameBound::Kind::current_row};
  const ExpressionPtr distance = expression(in);
  if (in.accept("PRECEDING")) return {FrameBound::Kind::preceding, distance};
  if (!in.accept("FOLLOWING")) in.fail_syntax("PRECEDING or FOLLOWING");
  return {FrameBound::Kind::following, distance};
}

WindowSpec window_definition(Cursor& in) {
  WindowSpec window;
  in.expect("(");
  if (in.accept_any({"PARTITION BY", "DISTRIBUTE BY", "CLUSTER BY"})) window.partition = in.list(expression);
  if (in.accept_any({"ORDER BY", "SORT BY"})) window.order = in.list(sort_order);
  if (in.at_any({"ROWS", "RANGE"})) {
    Frame frame{.by_range = in.take().is("RANGE")};
    const bool between = in.accept("BETWEEN");
    frame.start = frame_bound(in);
    if (between) {
      in.expect("AND");
      frame.end = frame_bound(in);
    }
    window.frame = frame;
  }
  in.expect(")");
  return window;
}

std::optional<std::string> window_name_if_any(Cursor& in) {
  if (!in.at("(")) return in.identifier();
  if (!in.peek(1).is_name() || !in.at(")", 2)) return std::nullopt;
  return in.identifier_list().front();
}

/// A name is defined by the WINDOW clause of this query, which is yet to come, or by that of a query around it.
WindowSpec window(Cursor& in) {
  const std::size_t start = in.offset();
  const auto name = window_name_if_any(in);
  if (!name) return window_definition(in);
  bool in_another_query = false;
  for (std::size_t ahead = 0; !in.at_end(ahead); ahead = in.beyond(ahead)) {
    if (in.at(")", ahead)) in_another_query = false;
    if (in.at_any({"UNION", "INTERSECT", "EXCEPT SELECT", "EXCEPT ALL", "MINUS", "|>"}, ahead)) in_another_query = true;
    if (in_another_query || !at_window_clause(in, ahead)) continue;
    const Cursor::Windows& windows = in.windows_at(ahead, window_clause);
    if (const auto found = windows.find(*name); found != windows.end()) return found->second;
  }
  throw SqlError("MISSING_WINDOW_SPECIFICATION", fmt::format("no WINDOW clause defines `{}`", *name), start);
}

/// How often `word` stands between the brackets that come next, and not within further ones.
std::size_t count_in_brackets(const Cursor& in, std::string_view word) {
  std::size_t count = 0;
  for (std::size_t ahead = 1; !in.at(")", ahead) && !in.at_end(ahead); ahead = in.beyond(ahead))
    if (in.at(word, ahead) && !in.at("DISTINCT", ahead - 1)) ++count;
  return count;
}

/// The arguments of `substring(a FROM b FOR c)` and the like. The words may be left out from the end.
Expressions worded_arguments(Cursor& in, Keywords words) {
  in.expect("(");
  Expressions args{value_expression(in)};
  for (const std::string_view word : words) {
    if (!in.accept(word) && !in.accept(",")) break;
    args.push_back(value_expression(in));
  }
  in.expect(")");
  return args;
}

ExpressionPtr cast(Cursor& in, bool is_try, std::size_t start) {
  in.expect("(");
  const ExpressionPtr operand = expression(in);
  in.expect("AS");
  Type type = data_type(in);
  in.expect(")");
  return make_expression(expr::Cast{std::move(type), is_try}, {operand}, start);
}

ExpressionPtr trim(Cursor& in, std::size_t start) {
  in.expect("(");
  const std::string function = in.at("LEADING") ? "ltrim" : in.at("TRAILING") ? "rtrim" : "trim";
  in.accept_any({"BOTH", "LEADING", "TRAILING"});
  Expressions args;
  if (!in.at("FROM")) args.push_back(value_expression(in));
  in.expect("FROM");
  args.push_back(value_expression(in));
  in.expect(")");
  return call(function, std::move(args), start);
}

ExpressionPtr extract(Cursor& in, std::size_t start) {
  in.expect("(");
  const ExpressionPtr field = text_constant(in.identifier(), start);
  in.expect("FROM");
  const ExpressionPtr source = value_expression(in);
  in.expect(")");
  return call("extract", {field, source}, start);
}

/// Null unless the first of three arguments is a unit.
ExpressionPtr call_with_unit(Cursor& in, const std::string& function, std::size_t start) {
  if (!in.at(",", 2) || count_in_brackets(in, ",") != 2) return nullptr;
  const Keywords units{"YEAR", "QUARTER", "MONTH",  "WEEK",        "DAY",        "DAYOFYEAR",
                       "HOUR", "MINUTE",  "SECOND", "MILLISECOND", "MICROSECOND"};
  if (in.peek(1).kind == Token::Kind::string)
    in.fail("INVALID_PARAMETER_VALUE.DATETIME_UNIT",
            fmt::format("the unit goes without quotes, and is one of {}", fmt::join(units.begin(), units.end(), ", ")));
  if (!in.at_any(units, 1)) return nullptr;
  const ExpressionPtr unit = text_constant(std::string(in.peek(1).text), start);
  Expressions args = in.bracketed_list(value_expression);
  args[0] = unit;
  return call(function, std::move(args), start);
}

/// Null if it is an ordinary call.
ExpressionPtr special_call(Cursor& in, const std::string& name, std::size_t start) {
  const auto has = [&in](std::string_view word) { return count_in_brackets(in, word) > 0; };
  if (name == "cast" || name == "try_cast") return cast(in, name == "try_cast", start);
  if (name == "struct" && !in.at("( )")) return call(name, in.bracketed_list(named_expression), start);
  if (name == "extract" && in.at("FROM", 2)) return extract(in, start);
  // Spark takes the inside of trim(FROM 'a') for a typed literal.
  const bool is_literal = in.at("FROM", 1) && in.peek(2).kind == Token::Kind::string && in.at(")", 3);
  if (name == "trim" && has("FROM") && !is_literal) return trim(in, start);
  if (name == "position" && has("IN")) return call("locate", worded_arguments(in, {"IN"}), start);
  if (name == "overlay" && has("PLACING")) return call(name, worded_arguments(in, {"PLACING", "FROM", "FOR"}), start);
  if ((name == "substring" || name == "substr") && (has("FROM") || (has("FOR") && has(","))))
    return call("substring", worded_arguments(in, {"FROM", "FOR"}), start);
  if (name == "timestampadd" || name == "dateadd" || name == "date_add")
    return call_with_unit(in, "timestampadd", start);
  if (name == "timestampdiff" || name == "datediff" || name == "date_diff" || name == "timediff")
    return call_with_unit(in, "timestampdiff", start);
  return nullptr;
}

ExpressionPtr argument(Cursor& in) {
  const std::size_t start = in.offset();
  if (in.at("TABLE") && (in.at("(", 1) || in.peek(1).is_name())) in.refuse("a table as an argument");
  if (!in.at("=>", 1)) return expression(in);
  std::string name = in.identifier();
  in.take();
  return make_expression(expr::NamedArgument{std::move(name)}, {expression(in)}, start);
}

/// There is no TIME type, but make_timestamp() and its fellows take a literal of it.
ExpressionPtr timestamp_field(Cursor& in) {
  if (!in.at("TIME") || in.peek(1).kind != Token::Kind::string) return argument(in);
  const std::size_t start = in.offset();
  in.take();
  return call("time_literal", {text_constant(in.take().value, start)}, start);
}

void null_treatment(Cursor& in, expr::Call& function) {
  if (in.accept("IGNORE NULLS"))
    function.ignore_nulls = true;
  else if (in.accept("RESPECT NULLS"))
    function.ignore_nulls = false;
}

}  // namespace

ExpressionPtr function_call(Cursor& in, const Name& name, std::size_t start) {
  if (name.size() > 1)
    throw SqlError("UNRESOLVED_ROUTINE", fmt::format("there is no function `{}`", fmt::join(name, "`.`")), start);
  expr::Call function{lower_case(name[0])};
  if (ExpressionPtr special = special_call(in, function.name, start)) return special;

  Expressions args;
  in.expect("(");
  if (in.at_any({"DISTINCT", "ALL"}) && !in.at_any({")", ",", "."}, 1)) function.distinct = in.take().is("DISTINCT");
  if (!in.at(")")) args = in.list(!function.name.contains("make_timestamp") ? argument : timestamp_field);
  if (function.name == "first" || function.name == "last" || function.name == "any_value") null_treatment(in, function);
  in.expect(")");
  if (in.accept("WITHIN GROUP")) {
    in.expect("( ORDER BY");
    function.within_group = in.list(sort_order);
    in.expect(")");
  }
  if (in.accept("FILTER ( WHERE")) {
    function.filter = expression(in);
    in.expect(")");
  }
  null_treatment(in, function);
  if ((in.at("(", 1) || in.peek(1).is_name()) && in.accept("OVER")) function.over = window(in);
  return make_expression(std::move(function), std::move(args), start);
}

Expressions arguments(Cursor& in) { return in.accept("( )") ? Expressions() : in.bracketed_list(argument); }

bool at_window_clause(const Cursor& in, std::size_t ahead) {
  return in.at("WINDOW", ahead) && in.peek(ahead + 1).is_name() && in.at("AS", ahead + 2);
}

Cursor::Windows window_clause(Cursor& in) {
  Cursor::Windows windows;
  std::map<std::string, std::string> references;
  in.expect("WINDOW");
  do {
    const std::string name = in.identifier();
    if (windows.contains(name) || references.contains(name))
      in.fail("INVALID_SQL_SYNTAX.REPETITIVE_WINDOW_DEFINITION", fmt::format("the window `{}` is defined twice", name));
    in.expect("AS");
    if (const auto other = window_name_if_any(in))
      references.emplace(name, *other);
    else
      windows.emplace(name, window_definition(in));
  } while (in.accept(","));
  for (const auto& [name, other] : references) {
    if (references.contains(other) || !windows.contains(other))
      in.fail("INVALID_SQL_SYNTAX.UNRESOLVED_WINDOW_REFERENCE",
              fmt::format("`{}` is not a window's definition", other));
    windows.emplace(name, windows.at(other));
  }
  return windows;
}

}  // namespace sluice::sql::parser
