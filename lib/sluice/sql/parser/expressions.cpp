// Operators, predicates and the expressions that they combine.
#include <algorithm>
#include <array>

#include "sluice/sql/parser/grammar.hpp"

namespace sluice::sql::parser {
namespace {

using namespace syntax;

struct Operator {
  std::string_view symbol;
  std::string_view function;
  int precedence;
};

constexpr std::array<Operator, 24> kOperators{
    {{"=", "=", 1},   {"==", "=", 1},      {"<=>", "<=>", 1}, {"<>", "!=", 1}, {"!=", "!=", 1},   {"<", "<", 1},
     {"<=", "<=", 1}, {"!>", "<=", 1},     {">", ">", 1},     {">=", ">=", 1}, {"!<", ">=", 1},   {"|", "|", 2},
     {"^", "^", 3},   {"&", "&", 4},       {"<<", "<<", 5},   {">>", ">>", 5}, {">>>", ">>>", 5}, {"+", "+", 6},
     {"-", "-", 6},   {"||", "concat", 6}, {"*", "*", 7},     {"/", "/", 7},   {"%", "%", 7},     {"DIV", "div", 7}}};

/// Whether a keyword is followed by what ends an expression, so that it can only be a name.
bool is_last_word(const Cursor& in) { return in.at_end(1) || in.at_any({",", ")"}, 1); }

ExpressionPtr negated(bool negate, ExpressionPtr operand) {
  const Offset offset = operand->offset;
  return negate ? call("not", {std::move(operand)}, offset) : operand;
}

ExpressionPtr combine(std::string function, Expressions terms) {
  const Offset offset = terms.front()->offset;
  return terms.size() == 1 ? terms.front() : call(std::move(function), std::move(terms), offset);
}

ExpressionPtr case_expression(Cursor& in, std::size_t start) {
  const ExpressionPtr operand = in.at("WHEN") ? nullptr : expression(in);
  Expressions args;
  in.expect("WHEN");
  do {
    const ExpressionPtr condition = expression(in);
    args.push_back(operand ? call("=", {operand, condition}, condition->offset) : condition);
    in.expect("THEN");
    args.push_back(expression(in));
  } while (in.accept("WHEN"));
  if (in.accept("ELSE")) args.push_back(expression(in));
  in.expect("END");
  return call("case", std::move(args), start);
}

ExpressionPtr star(Cursor& in, Name qualifier, std::size_t start) {
  expr::Star all{std::move(qualifier)};
  if (in.at("EXCEPT (") && !at_query(in, 2)) {
    in.take();
    all.except = in.bracketed_list([](Cursor& list) { return list.name(); });
  }
  return make_expression(std::move(all), {}, start);
}

ExpressionPtr lambda(Cursor& in, std::size_t start) {
  if (in.at("(") && in.at(")", 2)) in.fail_syntax("a lambda's one parameter, without brackets");
  Names parameters = in.at("(") ? in.identifier_list() : Names{in.identifier()};
  in.expect("->");
  return make_expression(expr::Lambda{std::move(parameters)}, {expression(in)}, start);
}

ExpressionPtr bracketed(Cursor& in, std::size_t start) {
  if (at_query(in, 1))
    return make_expression(expr::Subquery{expr::Subquery::Kind::scalar, bracketed_query(in)}, {}, start);
  Expressions items = in.bracketed_list(named_expression);
  if (items.size() > 1) return call("struct", std::move(items), start);
  if (items[0]->as<expr::Alias>() != nullptr)
    throw SqlError("PARSE_SYNTAX_ERROR", "an expression in brackets cannot have an alias", items[0]->offset);
  return items[0];
}

ExpressionPtr atom(Cursor& in) {
  const std::size_t start = in.offset();
  if (ExpressionPtr literal = literal_if_any(in)) return literal;
  if (in.at("->", in.beyond())) return lambda(in, start);
  if (in.at("(")) return bracketed(in, start);
  if (in.accept("*")) return star(in, {}, start);
  if (!in.peek().is_name()) in.fail_syntax("an expression");
  if (!is_last_word(in) && !in.at_any({".", "FROM", "AS", "="}, 1) && in.accept("CASE"))
    return case_expression(in, start);
  Name name = in.name();
  if (in.at("(")) return function_call(in, name, start);
  if (in.accept(". *")) return star(in, std::move(name), start);
  return make_expression(expr::Column{std::move(name)}, {}, start);
}

ExpressionPtr unary(Cursor& in) {
  const bool is_number = in.at("-") && in.peek(1).kind == Token::Kind::number;
  if (is_number || !in.at_any({"-", "+", "~"})) return primary_expression(in);
  const Cursor::Level level(in);
  const Token& sign = in.take();
  return call(sign.is("+") ? "positive" : sign.value, {unary(in)}, sign.offset);
}

ExpressionPtr binary(Cursor& in, int least_precedence) {
  const std::size_t start = in.offset();
  ExpressionPtr left = unary(in);
  while (!in.at_any({",", ")"})) {
    const auto* const found =
        std::ranges::find_if(kOperators, [&in](const auto& op) { return in.peek().is(op.symbol); });
    if (found == kOperators.end() || found->precedence < least_precedence || (in.at("DIV") && is_last_word(in))) break;
    in.take();
    left = call(std::string(found->function), {left, binary(in, found->precedence + 1)}, start);
  }
  return left;
}

ExpressionPtr in_predicate(Cursor& in, const ExpressionPtr& value) {
  // As in Spark, IN ((SELECT ...)) is a list of one scalar subquery.
  if (at_query(in, 1) && !(in.at("(", 1) && in.at(")", in.beyond(1)))) {
    const auto* const row = value->as<expr::Call>();
    Expressions values = row != nullptr && row->name == "struct" ? value->args : Expressions{value};
    for (ExpressionPtr& each : values)
      if (each->as<expr::Alias>() != nullptr) each = ExpressionPtr(each->args[0]);
    return make_expression(expr::Subquery{expr::Subquery::Kind::in, bracketed_query(in)}, std::move(values),
                           value->offset);
  }
  Expressions args = in.bracketed_list(expression);
  args.insert(args.begin(), value);
  return call("in", std::move(args), value->offset);
}

ExpressionPtr like_predicate(Cursor& in, const ExpressionPtr& value, bool negate) {
  const std::string function = lower_case(in.take().value);
  if (in.at_any({"ANY (", "SOME (", "ALL ("})) {
    const bool all = in.take().is("ALL");
    if (in.at("( )")) in.fail("_LEGACY_ERROR_TEMP_0064", "there must be a pattern between the brackets");
    Expressions terms = in.bracketed_list(expression);
    for (ExpressionPtr& term : terms) term = negated(negate, call(function, {value, term}, value->offset));
    return combine(all ? "and" : "or", std::move(terms));
  }
  Expressions args{value, value_expression(in)};
  if (in.peek(1).kind == Token::Kind::string && in.accept("ESCAPE")) {
    const std::size_t start = in.offset();
    std::string escape = in.string();
    if (std::ranges::count_if(escape, [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) != 0x80; }) != 1)
      throw SqlError("INVALID_ESC", "the escape must be one character", start);
    args.push_back(text_constant(std::move(escape), start));
  }
  return negated(negate, call(function, std::move(args), value->offset));
}

ExpressionPtr is_predicate(Cursor& in, const ExpressionPtr& value) {
  const Offset start = value->offset;
  const bool negate = in.accept("NOT");
  if (in.accept("NULL")) return call(negate ? "isnotnull" : "isnull", {value}, start);
  if (in.accept("UNKNOWN")) return negated(negate, call("isunknown", {value}, start));
  if (in.at_any({"TRUE", "FALSE"})) return negated(negate, call("<=>", {value, literal_if_any(in)}, start));
  if (!in.accept("DISTINCT FROM")) in.fail_syntax("NULL, TRUE, FALSE, UNKNOWN or DISTINCT FROM");
  return negated(!negate, call("<=>", {value, value_expression(in)}, start));
}

ExpressionPtr predicate(Cursor& in) {
  ExpressionPtr value = value_expression(in);
  if (in.at_any({",", ")"}) || is_last_word(in)) return value;
  if (in.accept("IS")) return is_predicate(in, value);
  const std::size_t ahead = in.at_any({"NOT", "!"}) ? 1 : 0;
  if (!in.at_any({"BETWEEN", "IN (", "LIKE", "ILIKE", "RLIKE", "REGEXP"}, ahead)) return value;
  if (in.at("!")) in.fail("SYNTAX_DISCONTINUED.BANG_EQUALS_NOT", "write NOT here, and not '!'");
  const bool negate = in.accept("NOT");
  if (in.at_any({"LIKE", "ILIKE"})) return like_predicate(in, value, negate);
  if (in.accept("IN")) return negated(negate, in_predicate(in, value));
  if (!in.take().is("BETWEEN")) return negated(negate, call("rlike", {value, value_expression(in)}, value->offset));
  const ExpressionPtr low = value_expression(in);
  in.expect("AND");
  return negated(negate, call("between", {value, low, value_expression(in)}, value->offset));
}

ExpressionPtr negation(Cursor& in) {
  const std::size_t start = in.offset();
  if (in.at("EXISTS (") && at_query(in, 2)) {
    in.take();
    return make_expression(expr::Subquery{expr::Subquery::Kind::exists, bracketed_query(in)}, {}, start);
  }
  if (!in.at_any({"NOT", "!"}) || is_last_word(in)) return predicate(in);
  const Cursor::Level level(in);
  in.take();
  return call("not", {negation(in)}, start);
}

ExpressionPtr chain(Cursor& in, std::string_view keyword, ExpressionPtr (*term)(Cursor&)) {
  Expressions terms{term(in)};
  while (in.accept(keyword)) terms.push_back(term(in));
  return combine(lower_case(keyword), std::move(terms));
}

}  // namespace

ExpressionPtr primary_expression(Cursor& in) {
  const std::size_t start = in.offset();
  ExpressionPtr base = atom(in);
  for (;;) {
    if (in.accept("[")) {
      base = make_expression(expr::Subscript{}, {base, value_expression(in)}, start);
      in.expect("]");
    } else if (in.accept(".")) {
      base = make_expression(expr::Subscript{}, {base, text_constant(in.identifier(), start)}, start);
    } else if (in.accept("::")) {
      base = make_expression(expr::Cast{data_type(in)}, {base}, start);
    } else if (in.at("COLLATE") && !is_last_word(in)) {
      in.refuse("COLLATE");
    } else if (in.at(":")) {
      in.refuse("the path operator of VARIANT");
    } else {
      return base;
    }
  }
}

ExpressionPtr value_expression(Cursor& in) {
  const Cursor::Level level(in);
  return binary(in, 1);
}

ExpressionPtr expression(Cursor& in) {
  return chain(in, "OR", [](Cursor& term) { return chain(term, "AND", negation); });
}

ExpressionPtr named_expression(Cursor& in) {
  ExpressionPtr value = expression(in);
  const bool has_names = in.at("(") && in.peek(1).is_name() && in.at_any({",", ")"}, 2);
  if (!in.accept("AS") && !has_names && (!in.peek().is_name() || at_clause(in))) return value;
  if (in.at("-", 1)) in.fail("INVALID_IDENTIFIER", "a name with a hyphen needs backquotes");
  const Offset start = value->offset;
  return make_expression(expr::Alias{in.at("(") ? in.identifier_list() : Names{in.identifier()}}, {std::move(value)},
                         start);
}

SortOrder sort_order(Cursor& in) {
  SortOrder order{expression(in)};
  order.descending = !in.accept("ASC") && in.accept("DESC");
  order.nulls_first = in.accept("NULLS FIRST") || (!in.accept("NULLS LAST") && !order.descending);
  return order;
}

}  // namespace sluice::sql::parser
