#include "sluice/sql/parser/parser.hpp"

#include "sluice/sql/parser/grammar.hpp"

namespace sluice::sql {
namespace {

template <class Rule>
auto parse_all(std::string_view text, Rule rule, const Environment& environment = {}) {
  const Parameters none;
  parser::Cursor in(text, environment, none);
  auto result = rule(in);
  in.expect_end();
  return result;
}

Type column_list(parser::Cursor& in) { return Type::structure(in.list(parser::struct_field)); }

}  // namespace

syntax::RelationPtr parse_query(std::string_view text, const Environment& environment) {
  return parse_all(text, parser::query, environment);
}

syntax::ExpressionPtr parse_expression(std::string_view text, const Environment& environment) {
  return parse_all(text, parser::named_expression, environment);
}

Type parse_type(std::string_view text) { return parse_all(text, parser::data_type); }

Schema parse_schema(std::string_view text) {
  const Type type = parse_all(text, [](parser::Cursor& in) {
    return in.at_any({"STRUCT <", "STRUCT <>"}) ? parser::data_type(in) : column_list(in);
  });
  return {type.fields().begin(), type.fields().end()};
}

Type parse_type_or_schema(std::string_view text) {
  try {
    return parse_type(text);
  } catch (const SqlError&) {
    return parse_all(text, column_list);
  }
}

syntax::Name parse_name(std::string_view text) {
  return parse_all(text, [](parser::Cursor& in) {
    syntax::Name parts{in.identifier()};
    while (in.accept(".")) parts.push_back(in.identifier());
    return parts;
  });
}

std::string type_text(const Type& type) {
  if (!type.is_nested()) return type.name();
  std::string inner;
  for (const Field& field : type.fields()) {
    if (!inner.empty()) inner += ',';
    if (type.is(TypeId::structure)) inner += quote_name(field.name) + ':';
    inner += type_text(field.type);
  }
  return (type.is(TypeId::array) ? "array<" : type.is(TypeId::map) ? "map<" : "struct<") + inner + '>';
}

}  // namespace sluice::sql
