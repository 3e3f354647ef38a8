#include "sluice/connect/translate/literals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "sluice/connect/translate/translate.hpp"
#include "sluice/connect/translate/types.hpp"
#include "sluice/sql/types/decimal.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::connect {
namespace {

using sql::Type;
using sql::TypeId;
using sql::Value;
using sql::syntax::expr::Literal;

struct IntegralField {
  std::string_view name;
  TypeId type;
};

constexpr std::array<IntegralField, 9> kIntegralFields{{{"byte", TypeId::int8},
                                                        {"short", TypeId::int16},
                                                        {"integer", TypeId::int32},
                                                        {"long", TypeId::int64},
                                                        {"date", TypeId::date},
                                                        {"timestamp", TypeId::timestamp},
                                                        {"timestamp_ntz", TypeId::timestamp_ntz},
                                                        {"year_month_interval", TypeId::year_month},
                                                        {"day_time_interval", TypeId::day_time}}};

/// As in Spark, the type that the client states is widened to hold the value.
Literal decimal_literal(Message decimal) {
  const std::string& text = decimal.text("value");
  const std::optional<sql::Decimal> value = sql::parse_exact_decimal(text);
  if (!value) sql::fail("NUMERIC_VALUE_OUT_OF_RANGE", fmt::format("\"{}\" is no decimal of up to 38 digits", text));
  const std::int64_t scale = std::max<std::int64_t>(value->scale, decimal.integer("scale"));
  const Type type = decimal_type(
      std::max<std::int64_t>({sql::count_digits(value->unscaled), decimal.integer("precision"), scale}), scale);
  const std::optional<sql::Int128> unscaled = sql::rescale(*value, type);
  if (!unscaled) sql::fail_decimal_range(text, type);
  return {type, Value::of_integer(*unscaled)};
}

Value element_of(Message literal, const sql::Field& field) {
  Literal element = literal_of(literal);
  if (element.value.is_null() && field.nullable) return {};
  if (element.type.is(TypeId::decimal) && field.type.is(TypeId::decimal) && !element.value.is_null())
    if (const auto unscaled = sql::rescale({element.value.wide(), element.type.scale()}, field.type))
      return Value::of_integer(*unscaled);
  if (element.value.is_null() || element.type != field.type)
    throw UsageError(fmt::format("a literal holds a value of {} where its type has {}",
                                 element.value.is_null() ? "NULL" : element.type.sql(), field.type.sql()));
  return std::move(element.value);
}

Literal nested_literal(Message literal, std::string_view kind) {
  const Message body = literal[kind];
  const Type type = literal.has("data_type") ? type_of(literal["data_type"])
                    : kind == "array"        ? Type::array(type_of(body["element_type"]))
                    : kind == "map"          ? Type::map(type_of(body["key_type"]), type_of(body["value_type"]))
                                             : type_of(body["struct_type"]);
  const std::vector<Message> first = body.list(kind == "map" ? "keys" : "elements");
  const std::vector<Message> second = kind == "map" ? body.list("values") : std::vector<Message>();
  const bool fits = kind == "array" ? type.is(TypeId::array)
                    : kind == "map" ? type.is(TypeId::map) && first.size() == second.size()
                                    : type.is(TypeId::structure) && first.size() == type.fields().size();
  if (!fits) throw UsageError(fmt::format("a literal {} does not fit its type, {}", kind, type.sql()));
  Value::List values;
  for (std::size_t i = 0; i < first.size(); ++i) {
    values.push_back(element_of(first[i], type.fields()[kind == "struct" ? i : 0]));
    if (kind == "map") values.push_back(element_of(second[i], type.fields()[1]));
  }
  return {type, Value::of_list(std::move(values))};
}

void write_nested(const Type& type, const Value::List& values, Draft into) {
  write_type(type, into["data_type"]);
  const bool is_map = type.is(TypeId::map);
  const Draft body = into[is_map ? "map" : type.is(TypeId::array) ? "array" : "struct"];
  if (is_map) {
    write_type(type.child(0), body["key_type"]);
    write_type(type.child(1), body["value_type"]);
  } else if (type.is(TypeId::array)) {
    write_type(type.child(), body["element_type"]);
  } else {
    write_type(type, body["struct_type"]);
  }
  for (std::size_t i = 0; i < values.size(); ++i)
    write_literal(type.child(i % type.fields().size()), values[i],
                  body[!is_map      ? "elements"
                       : i % 2 == 0 ? "keys"
                                    : "values"]);
}

}  // namespace

Literal literal_of(Message literal) {
  const std::string_view kind = literal.which("literal_type");
  if (const auto* field = std::ranges::find(kIntegralFields, kind, &IntegralField::name);
      field != kIntegralFields.end()) {
    const std::int64_t value = literal.integer(kind);
    if ((kind == "byte" && !std::in_range<std::int8_t>(value)) ||
        (kind == "short" && !std::in_range<std::int16_t>(value)))
      sql::fail("NUMERIC_VALUE_OUT_OF_RANGE", fmt::format("{} is not a {}", value, kind));
    return {field->type, Value::of_integer(value)};
  }
  if (kind == "string") return {TypeId::string, Value::of_text(literal.text(kind))};
  if (kind == "binary") return {TypeId::binary, Value::of_text(literal.text(kind))};
  if (kind == "double") return {TypeId::float64, Value::of_real(literal.real(kind))};
  if (kind == "float") return {TypeId::float32, Value::of_real(literal.real(kind))};
  if (kind == "boolean") return {TypeId::boolean, Value::of_integer(literal.flag(kind) ? 1 : 0)};
  if (kind == "null") return {type_of(literal[kind])};
  if (kind == "decimal") return decimal_literal(literal[kind]);
  if (kind == "array" || kind == "map" || kind == "struct") return nested_literal(literal, kind);
  if (kind == "calendar_interval") {
    const Message parts = literal[kind];
    return {TypeId::interval,
            Value::of_interval({static_cast<std::int32_t>(parts.integer("months")),
                                static_cast<std::int32_t>(parts.integer("days")), parts.integer("microseconds")})};
  }
  if (kind.empty()) throw UsageError("the request has a Literal with no value");
  sql::refuse(fmt::format("a literal of the type {}", sql::upper_case(kind)));
}

void write_literal(const Type& type, const Value& value, Draft into) {
  if (value.is_null()) return write_type(type, into["null"]);
  if (type.is_nested()) return write_nested(type, value.list(), into);
  switch (type.id()) {
    case TypeId::boolean:
      into.set("boolean", value.boolean());
      return;
    case TypeId::float32:
    case TypeId::float64:
      into.set(type.name(), value.real());
      return;
    case TypeId::string:
    case TypeId::binary:
      into.set(type.name(), value.text());
      return;
    case TypeId::decimal:
      into["decimal"]
          .set("value", sql::decimal_text({value.wide(), type.scale()}))
          .set("precision", type.precision())
          .set("scale", type.scale());
      return;
    case TypeId::interval:
      into["calendar_interval"]
          .set("months", value.interval().months)
          .set("days", value.interval().days)
          .set("microseconds", value.interval().microseconds);
      return;
    default:
      into.set(std::ranges::find(kIntegralFields, type.id(), &IntegralField::type)->name, value.integer());
  }
}

}  // namespace sluice::connect
