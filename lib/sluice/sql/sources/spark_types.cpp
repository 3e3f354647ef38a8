#include "sluice/sql/sources/spark_types.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "sluice/sql/parser/parser.hpp"
#include "sluice/sql/sources/stored_schema.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

using Json = nlohmann::ordered_json;

Json to_json(const Type& type) {
  switch (type.id()) {
    case TypeId::array:
      return {{"type", "array"}, {"elementType", to_json(type.child())}, {"containsNull", true}};
    case TypeId::map:
      return {{"type", "map"},
              {"keyType", to_json(type.child(0))},
              {"valueType", to_json(type.child(1))},
              {"valueContainsNull", true}};
    case TypeId::structure: {
      Json fields = Json::array();
      for (const Field& field : type.fields())
        fields.push_back(
            {{"name", field.name}, {"type", to_json(field.type)}, {"nullable", true}, {"metadata", Json::object()}});
      return {{"type", "struct"}, {"fields", std::move(fields)}};
    }
    default:
      return spark_type_name(type);
  }
}

Type type_in_json(const Json& json, unsigned depth) {
  if (depth > kMostNesting) refuse(fmt::format("a type that nests over {} deep", kMostNesting));
  if (json.is_string()) return parse_type(json.get<std::string>());
  const auto inner = [depth](const Json& part) { return type_in_json(part, depth + 1); };
  const auto kind = json.at("type").get<std::string>();
  if (kind == "array") return Type::array(inner(json.at("elementType")), json.value("containsNull", true));
  if (kind == "map")
    return Type::map(inner(json.at("keyType")), inner(json.at("valueType")), json.value("valueContainsNull", true));
  if (kind != "struct") refuse(kind == "udt" ? "a user-defined type" : "the type " + kind);
  Schema fields;
  for (const Json& field : json.at("fields")) {
    for (const Json& collation : field.value(Json::json_pointer("/metadata/__COLLATIONS"), Json::object()))
      require_binary_collation(collation.get<std::string>());
    fields.push_back({field.at("name").get<std::string>(), inner(field.at("type")), field.value("nullable", true)});
  }
  return Type::structure(std::move(fields));
}

Type with_recorded(const Type& stored, const Json& json) {
  if (!stored.is_nested()) return json.is_string() ? with_recorded_name(stored, json.get<std::string>()) : stored;
  return with_children(stored, [&](std::size_t i) {
    if (stored.is(TypeId::array)) return with_recorded(stored.child(), json.at("elementType"));
    if (stored.is(TypeId::map)) return with_recorded(stored.child(i), json.at(i == 0 ? "keyType" : "valueType"));
    const Json& field = json.at("fields").at(i);
    return field.at("name") == stored.fields()[i].name ? with_recorded(stored.child(i), field.at("type"))
                                                       : stored.child(i);
  });
}

}  // namespace

std::string spark_type_name(const Type& type) {
  switch (type.id()) {
    case TypeId::int8:
      return "byte";
    case TypeId::int16:
      return "short";
    case TypeId::int32:
      return "integer";
    case TypeId::int64:
      return "long";
    default:
      return type.is_nested() ? type.name().substr(0, type.name().find('<')) : type.name();
  }
}

Type interval_as_integer(const Type& type) {
  return type.is(TypeId::year_month) ? TypeId::int32 : type.is(TypeId::day_time) ? TypeId::int64 : type;
}

Type with_recorded_name(const Type& stored, std::string_view name) {
  if (stored.is(TypeId::int64) && name == "timestamp_ntz") return TypeId::timestamp_ntz;
  if (!(stored.is_integer() || stored.is_ansi_interval()) || !name.starts_with("interval ")) return stored;
  constexpr int kUnits = static_cast<int>(IntervalUnit::second) + 1;
  constexpr int kYearMonthUnits = static_cast<int>(IntervalUnit::day);
  for (int first = 0; first < kUnits; ++first)
    for (int last = first; last < (first < kYearMonthUnits ? kYearMonthUnits : kUnits); ++last) {
      Type type = Type::interval(static_cast<IntervalUnit>(first), static_cast<IntervalUnit>(last));
      if (type.physical() == stored.physical() && type.name() == name) return type;
    }
  return stored;
}

std::string to_spark_json(const Schema& schema) {
  return to_json(Type::structure(schema)).dump(-1, ' ', false, Json::error_handler_t::replace);
}

bool is_spark_json(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && (text[first] == '{' || text[first] == '"');
}

Type from_spark_json(std::string_view json) {
  try {
    return type_in_json(Json::parse(json), 0);
  } catch (const Json::exception& error) {
    fail("INVALID_JSON_DATA_TYPE", fmt::format("the schema is not a type in JSON: {}", error.what()));
  }
}

void require_binary_collation(const std::string& collation) {
  if (!collation.empty() && !upper_case(collation).ends_with("UTF8_BINARY")) refuse("the collation " + collation);
}

Schema with_recorded_json(const Schema& stored, std::string_view json) {
  if (!json.contains("\"interval ")) return stored;
  try {
    const Type row = with_recorded(Type::structure(stored), Json::parse(json));
    return {row.fields().begin(), row.fields().end()};
  } catch (const Json::exception&) {
    return stored;
  }
}

}  // namespace sluice::sql
