// The protocol's types and schemas, to and from Sluice's.
#include "sluice/connect/translate/types.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "sluice/connect/translate/translate.hpp"
#include "sluice/sql/parser/parser.hpp"
#include "sluice/sql/sources/spark_types.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::connect {
namespace {

using sql::IntervalUnit;
using sql::Type;
using sql::TypeId;

/// The field of DataType for each TypeId.
constexpr std::array<std::string_view, 20> kTypeFields{"null",
                                                       "boolean",
                                                       "byte",
                                                       "short",
                                                       "integer",
                                                       "long",
                                                       "float",
                                                       "double",
                                                       "decimal",
                                                       "string",
                                                       "binary",
                                                       "date",
                                                       "timestamp",
                                                       "timestamp_ntz",
                                                       "year_month_interval",
                                                       "day_time_interval",
                                                       "calendar_interval",
                                                       "array",
                                                       "map",
                                                       "struct"};
static_assert(kTypeFields.size() == std::to_underlying(TypeId::structure) + 1);

constexpr std::int64_t kDayUnit = std::to_underlying(IntervalUnit::day);

Type interval_type_of(Message type, bool of_days) {
  const std::int64_t most = of_days ? 3 : 1;
  const std::int64_t first = type.integer("start_field");
  const std::int64_t last = type.has("end_field") ? type.integer("end_field") : type.has("start_field") ? first : most;
  if (first < 0 || last < first || last > most)
    sql::fail("INVALID_INTERVAL_FORMAT", fmt::format("no interval has the fields {} to {}", first, last));
  const std::int64_t base = of_days ? kDayUnit : 0;
  return Type::interval(static_cast<IntervalUnit>(base + first), static_cast<IntervalUnit>(base + last));
}

void write_fields(std::span<const sql::Field> fields, Draft into, const sql::Analyzed* frame = nullptr) {
  for (std::size_t position = 0; position < fields.size(); ++position) {
    const sql::Field& field = fields[position];
    const Draft written = into["fields"].set("name", field.name).set("nullable", field.nullable);
    write_type(field.type, written["data_type"]);
    if (frame != nullptr && !sql::metadata_of(*frame, position).empty())
      written.set("metadata", std::string(sql::metadata_of(*frame, position)));
  }
}

sql::Schema columns_of_type(const Type& type) {
  if (!type.is(TypeId::structure)) return {{"value", type}};
  return {std::from_range, type.fields()};
}

}  // namespace

Type decimal_type(std::int64_t precision, std::int64_t scale) {
  if (precision > sql::kMostDigits)
    sql::fail("DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION",
              fmt::format("a decimal has at most {} digits, not {}", sql::kMostDigits, precision));
  if (precision < 1 || scale < 0 || scale > precision) sql::refuse(fmt::format("DECIMAL({}, {})", precision, scale));
  return Type::decimal(static_cast<int>(precision), static_cast<int>(scale));
}

Type type_of(Message type) {
  const std::string_view kind = type.which("kind");
  if (kind.empty()) throw UsageError("the request has a DataType of no kind");
  const Message body = type[kind];
  if (kind == "unparsed") return sql::parse_type_or_schema(body.text("data_type_string"));
  if (kind == "char" || kind == "var_char") return TypeId::string;
  const auto* const found = std::ranges::find(kTypeFields, kind);
  if (found == kTypeFields.end())
    sql::refuse(kind == "udt" ? "a user-defined type" : "the type " + sql::upper_case(kind));
  switch (const auto id = static_cast<TypeId>(found - kTypeFields.begin())) {
    case TypeId::string:
      sql::require_binary_collation(body.text("collation"));
      return id;
    case TypeId::decimal:
      return decimal_type(body.has("precision") ? body.integer("precision") : 10, body.integer("scale"));
    case TypeId::year_month:
    case TypeId::day_time:
      return interval_type_of(body, id == TypeId::day_time);
    case TypeId::array:
      return Type::array(type_of(body["element_type"]), body.flag("contains_null"));
    case TypeId::map:
      return Type::map(type_of(body["key_type"]), type_of(body["value_type"]), body.flag("value_contains_null"));
    case TypeId::structure: {
      sql::Schema fields;
      for (const Message field : body.list("fields"))
        fields.push_back({field.text("name"), type_of(field["data_type"]), field.flag("nullable")});
      return Type::structure(std::move(fields));
    }
    default:
      return id;
  }
}

void write_type(const Type& type, Draft into) {
  const Draft body = into[kTypeFields[std::to_underlying(type.id())]];
  if (type.is(TypeId::string)) {
    body.set("collation", "UTF8_BINARY");
  } else if (type.is(TypeId::decimal)) {
    body.set("precision", type.precision()).set("scale", type.scale());
  } else if (type.is_ansi_interval()) {
    const std::int64_t base = type.is(TypeId::day_time) ? kDayUnit : 0;
    body.set("start_field", std::to_underlying(type.first_unit()) - base);
    body.set("end_field", std::to_underlying(type.last_unit()) - base);
  } else if (type.is(TypeId::array)) {
    write_type(type.child(), body.set("contains_null", type.fields()[0].nullable)["element_type"]);
  } else if (type.is(TypeId::map)) {
    write_type(type.child(0), body["key_type"]);
    write_type(type.child(1), body.set("value_contains_null", type.fields()[1].nullable)["value_type"]);
  } else if (type.is(TypeId::structure)) {
    write_fields(type.fields(), body);
  }
}

void write_schema(const sql::DataFrame& frame, Draft into) {
  write_fields(frame.schema(), into["struct"], frame.analyzed().get());
}

DescribedSchema described_schema_of(std::string_view text) {
  if (!sql::is_spark_json(text)) return {columns_of_type(sql::parse_type_or_schema(text))};
  const Type type = sql::from_spark_json(text);
  DescribedSchema described{columns_of_type(type)};
  if (!type.is(TypeId::structure) || type.fields().empty()) return described;
  const auto json = nlohmann::ordered_json::parse(text);
  if (!json.is_object()) return described;
  for (const auto& field : json.at("fields")) {
    const auto metadata = field.find("metadata");
    described.metadata.push_back(metadata == field.end() || metadata->empty() ? "" : metadata->dump());
  }
  return described;
}

sql::Schema schema_of_text(std::string_view text) { return described_schema_of(text).fields; }

}  // namespace sluice::connect
