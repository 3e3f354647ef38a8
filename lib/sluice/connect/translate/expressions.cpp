// The protocol's expressions, as syntax.
#include <fmt/format.h>

#include "sluice/connect/python/functions.hpp"
#include "sluice/connect/translate/calls.hpp"
#include "sluice/connect/translate/literals.hpp"
#include "sluice/connect/translate/translator.hpp"
#include "sluice/sql/foreign/foreign_function.hpp"
#include "sluice/sql/parser/parser.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::connect {
namespace {

namespace syntax = sql::syntax;
namespace expr = syntax::expr;
using syntax::ExpressionPtr;
using syntax::make_expression;

/// A DataFrame's names need backquotes only around a dot.
syntax::Name parts_of_name(const std::string& text) {
  const sql::Column column(text);
  if (const auto* named = column.expression()->as<expr::Column>()) return named->name;
  syntax::Name name = column.expression()->as<expr::Star>()->qualifier;
  name.emplace_back("*");
  return name;
}

[[noreturn]] void refuse_expression(std::string_view kind) {
  if (kind.empty()) throw UsageError("the request has an Expression of no kind that this server knows");
  if (kind == "sort_order")
    sql::fail("UNSUPPORTED_EXPR_FOR_OPERATOR", "asc() and desc() make keys to sort by, and not values");
  if (kind == "direct_shuffle_partition_id") sql::refuse("repartitionById");
  if (kind == "typed_aggregate_expression") sql::refuse("a Scala aggregator");
  sql::refuse(kind == "extension" ? "an expression of a server extension" : fmt::format("the expression `{}`", kind));
}

}  // namespace

sql::Column literal_column(Message literal) { return sql::Column(make_expression(literal_of(literal))); }

// The common kinds are apart from the rest, so that each level of a deep expression takes little stack.
ExpressionPtr Translator::expression(Message expression) {
  const std::string_view kind = expression.which("expr_type");
  if (kind.empty()) refuse_expression(kind);
  const Message body = expression[kind];
  if (kind == "unresolved_attribute") return attribute(body);
  if (kind != "unresolved_function") return compound(kind, body);
  return call_of(body.text("function_name"), expressions(body, "arguments"), body.flag("is_distinct"));
}

ExpressionPtr Translator::compound(std::string_view kind, Message body) {
  const auto inner = [&](std::string_view field) { return expression(part(body, field)); };
  if (kind == "literal") return make_expression(literal_of(body));
  if (kind == "alias") return alias(body);
  if (kind == "cast") return cast(body);
  if (kind == "unresolved_star") return star(body);
  if (kind == "unresolved_regex") return regex(body);
  if (kind == "window") return window(body);
  if (kind == "subquery_expression") return subquery(body);
  if (kind == "expression_string")
    return sql::parse_expression(body.text("expression"), session.sql->config.environment());
  if (kind == "common_inline_user_defined_function") return python_call(session, body);
  if (kind == "call_function")
    return call_of(sql::parse_name(body.text("function_name")).back(), expressions(body, "arguments"), false);
  if (kind == "named_argument_expression")
    return make_expression(expr::NamedArgument{body.text("key")}, {inner("value")});
  if (kind == "unresolved_extract_value")
    return make_expression(expr::Subscript{}, {inner("child"), inner("extraction")});
  if (kind == "unresolved_named_lambda_variable" && body.has("name_parts"))
    return make_expression(expr::Column{body.texts("name_parts")});
  if (kind == "lambda_function") {
    expr::Lambda lambda;
    for (const Message parameter : body.list("arguments"))
      lambda.parameters.append_range(parameter.texts("name_parts"));
    return make_expression(std::move(lambda), {inner("function")});
  }
  if (kind == "update_fields") {
    syntax::Expressions args{inner("struct_expression")};
    if (body.has("value_expression")) args.push_back(inner("value_expression"));
    return make_expression(expr::UpdateField{parts_of_name(body.text("field_name"))}, std::move(args));
  }
  refuse_expression(kind);
}

syntax::Expressions Translator::expressions(Message body, std::string_view field) {
  syntax::Expressions translated;
  for (const Message each : body.list(field)) translated.push_back(expression(each));
  return translated;
}

ExpressionPtr Translator::alias(Message alias) {
  expr::Alias named{alias.texts("name")};
  if (named.names.empty()) throw UsageError("the request has an Alias with no name");
  if (alias.has("metadata")) named.metadata = alias.text("metadata");
  ExpressionPtr operand = expression(part(alias, "expr"));
  if (const auto* inner = operand->as<expr::Alias>(); inner != nullptr && !named.metadata)
    named.metadata = inner->metadata;
  return make_expression(std::move(named), {syntax::without_alias(std::move(operand))});
}

syntax::SortOrder Translator::sort_order(Message order) {
  const bool descending = order.choice("direction") == "SORT_DIRECTION_DESCENDING";
  const std::string_view nulls = order.choice("null_ordering");
  return {syntax::without_alias(expression(part(order, "child"))), descending,
          nulls == "SORT_NULLS_UNSPECIFIED" ? !descending : nulls == "SORT_NULLS_FIRST"};
}

/// Null if the column is to be sought by its name alone.
sql::AnalyzedPtr Translator::frame_named_in(Message column, const std::string& name) const {
  if (!column.has("plan_id")) return nullptr;
  const auto found = frames_.find(column.integer("plan_id"));
  if (found == frames_.end())
    sql::fail("CANNOT_RESOLVE_DATAFRAME_COLUMN",
              fmt::format("the column `{}` is of a DataFrame that is not this one's input", name));
  return found->second;
}

ExpressionPtr Translator::attribute(Message attribute) {
  const std::string& name = attribute.text("unparsed_identifier");
  if (attribute.flag("is_metadata_column")) sql::refuse(fmt::format("the metadata column `{}`", name));
  ExpressionPtr plain = sql::Column(name).expression();
  const auto* const column = plain->as<expr::Column>();
  sql::AnalyzedPtr owner = frame_named_in(attribute, name);
  return owner && column != nullptr ? make_expression(expr::BoundColumn{std::move(owner), column->name}) : plain;
}

ExpressionPtr Translator::star(Message star) {
  if (!star.has("unparsed_target")) return make_expression(expr::Star{.frame = frame_named_in(star, "*")});
  const std::string& target = star.text("unparsed_target");
  if (!target.ends_with(".*")) throw UsageError(fmt::format("\"{}\" does not end with .*", target));
  return sql::Column(target).expression();
}

/// `pattern` or table.`pattern`. Without backquotes it is a plain name.
ExpressionPtr Translator::regex(Message regex) {
  const std::string& text = regex.text("col_name");
  const std::size_t open = text.starts_with('`') ? 0 : text.find(".`") + 1;
  if (!text.ends_with('`') || text[open] != '`' || text.size() < open + 3) return sql::Column(text).expression();
  return make_expression(expr::Star{.qualifier = open == 0 ? syntax::Name() : syntax::Name{text.substr(0, open - 1)},
                                    .pattern = text.substr(open + 1, text.size() - open - 2)});
}

ExpressionPtr Translator::cast(Message cast) {
  const std::string_view mode = cast.choice("eval_mode");
  if (mode == "EVAL_MODE_LEGACY") sql::refuse("a cast that is not ANSI's");
  sql::Type type = cast.has("type") ? type_of(cast["type"]) : sql::parse_type(cast.text("type_str"));
  return make_expression(expr::Cast{std::move(type), mode == "EVAL_MODE_TRY"}, {expression(part(cast, "expr"))});
}

ExpressionPtr Translator::window(Message window) {
  using Bound = syntax::FrameBound;
  ExpressionPtr function = syntax::without_alias(expression(part(window, "window_function")));
  if (function->as<expr::Udf>() != nullptr) function = syntax::call(std::string(sql::kForeignAggregate), {function});
  const auto* const call = function->as<expr::Call>();
  if (call == nullptr || call->over)
    sql::fail("UNSUPPORTED_EXPR_FOR_WINDOW", "over() applies to a call of an aggregate or window function");

  syntax::WindowSpec spec{expressions(window, "partition_spec")};
  for (const Message order : window.list("order_spec")) spec.order.push_back(sort_order(order));
  if (window.has("frame_spec")) {
    const Message frame = window["frame_spec"];
    // A negative distance precedes the current row.
    const auto bound_of = [&](std::string_view end, Bound::Kind unbounded) -> Bound {
      if (frame[end].has("value")) return {Bound::Kind::following, expression(frame[end]["value"])};
      return {frame[end].has("unbounded") ? unbounded : Bound::Kind::current_row};
    };
    spec.frame = {frame.choice("frame_type") == "FRAME_TYPE_RANGE", bound_of("lower", Bound::Kind::unbounded_preceding),
                  bound_of("upper", Bound::Kind::unbounded_following)};
  }
  expr::Call windowed = *call;
  windowed.over = std::move(spec);
  return make_expression(std::move(windowed), function->args);
}

ExpressionPtr Translator::subquery(Message subquery) {
  using Kind = expr::Subquery::Kind;
  const std::string_view type = subquery.choice("subquery_type");
  if (type == "SUBQUERY_TYPE_TABLE_ARG" || type == "SUBQUERY_TYPE_UNKNOWN") sql::refuse("a table as an argument");
  const auto found = references_.find(subquery.integer("plan_id"));
  if (found == references_.end()) sql::refuse("a subquery in this place");
  // It is hidden meanwhile, so that it cannot be a subquery of itself.
  auto hidden = references_.extract(found);
  const syntax::RelationPtr query = nested(hidden.mapped());
  references_.insert(std::move(hidden));

  syntax::Expressions values = expressions(subquery, "in_subquery_values");
  // struct(a, b).isin(query) compares its fields with the query's columns.
  if (const auto* call = values.size() == 1 ? values[0]->as<expr::Call>() : nullptr;
      call != nullptr && call->name == "struct")
    values = syntax::Expressions(values[0]->args);
  const Kind kind = type == "SUBQUERY_TYPE_SCALAR" ? Kind::scalar
                    : type == "SUBQUERY_TYPE_IN"   ? Kind::in
                                                   : Kind::exists;
  return make_expression(expr::Subquery{kind, query}, std::move(values));
}

}  // namespace sluice::connect
