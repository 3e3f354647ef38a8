// The names of types.
#include <fmt/format.h>

#include "sluice/sql/parser/grammar.hpp"

namespace sluice::sql::parser {
namespace {

std::optional<TypeId> simple_type(const std::string& word) {
  static const std::map<std::string, TypeId> types{{"VOID", TypeId::null},
                                                   {"BOOLEAN", TypeId::boolean},
                                                   {"TINYINT", TypeId::int8},
                                                   {"BYTE", TypeId::int8},
                                                   {"SMALLINT", TypeId::int16},
                                                   {"SHORT", TypeId::int16},
                                                   {"INT", TypeId::int32},
                                                   {"INTEGER", TypeId::int32},
                                                   {"BIGINT", TypeId::int64},
                                                   {"LONG", TypeId::int64},
                                                   {"FLOAT", TypeId::float32},
                                                   {"REAL", TypeId::float32},
                                                   {"DOUBLE", TypeId::float64},
                                                   {"STRING", TypeId::string},
                                                   {"BINARY", TypeId::binary},
                                                   {"DATE", TypeId::date},
                                                   {"TIMESTAMP", TypeId::timestamp},
                                                   {"TIMESTAMP_LTZ", TypeId::timestamp},
                                                   {"TIMESTAMP_NTZ", TypeId::timestamp_ntz}};
  const auto found = types.find(word);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

Type decimal_type(Cursor& in) {
  if (!in.accept("(")) return TypeId::decimal;
  const auto precision = static_cast<int>(in.whole_number());
  const int scale = in.accept(",") ? static_cast<int>(in.whole_number()) : 0;
  if (precision > kMostDigits)
    in.fail("DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION",
            fmt::format("a decimal has at most {} digits, not {}", kMostDigits, precision));
  if (scale > precision)
    in.fail("_LEGACY_ERROR_TEMP_1228", fmt::format("the scale {} is more than the precision {}", scale, precision));
  if (precision == 0) in.refuse("a decimal of no digits");
  in.expect(")");
  return Type::decimal(precision, scale);
}

std::optional<IntervalUnit> unit_if_any(Cursor& in) {
  std::uint8_t unit = 0;
  for (const std::string_view word : {"YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"}) {
    if (in.accept(word)) return IntervalUnit{unit};
    ++unit;
  }
  return std::nullopt;
}

Type interval_type(Cursor& in) {
  const auto first = unit_if_any(in);
  if (!first) return TypeId::interval;
  if (!in.accept("TO")) return Type::interval(*first, *first);
  const auto last = unit_if_any(in);
  if (!last || (*first <= IntervalUnit::month) != (*last <= IntervalUnit::month)) in.fail_syntax();
  if (*last <= *first) in.fail("_LEGACY_ERROR_TEMP_0028", "an interval goes from a longer unit to a shorter one");
  return Type::interval(*first, *last);
}

Type nested_type(Cursor& in) {
  const std::string kind = in.take().value;
  if (kind == "STRUCT" && in.accept_any({"<>", "< >"})) return Type::structure({});
  if (!in.accept("<"))
    in.fail("INCOMPLETE_TYPE_DEFINITION." + kind, fmt::format("{0} needs the types that it holds: {0}<...>", kind));
  Type type = kind == "STRUCT" ? Type::structure(in.list(struct_field)) : data_type(in);
  if (kind == "ARRAY") type = Type::array(type);
  if (kind == "MAP") {
    in.expect(",");
    type = Type::map(type, data_type(in));
  }
  in.expect_closing_angle();
  return type;
}

}  // namespace

Type data_type(Cursor& in) {
  const Cursor::Level level(in);
  if (in.at_any({"ARRAY", "MAP", "STRUCT"})) return nested_type(in);
  if (in.accept_any({"DECIMAL", "DEC", "NUMERIC"})) return decimal_type(in);
  if (in.accept("INTERVAL")) return interval_type(in);
  if (in.accept("TIMESTAMP WITHOUT TIME ZONE")) return TypeId::timestamp_ntz;
  if (in.at_any({"TIME", "VARIANT", "GEOMETRY", "GEOGRAPHY"})) in.refuse("the type " + in.peek().value);
  if (!in.peek().is_name()) in.fail_syntax("a type");

  std::optional<TypeId> id = in.at("(", 1) ? std::nullopt : simple_type(in.peek().value);
  if (in.accept_any({"CHAR", "CHARACTER", "VARCHAR"})) {
    if (!in.accept("(")) in.fail("DATATYPE_MISSING_SIZE", "CHAR and VARCHAR need a length, as in VARCHAR(10)");
    in.whole_number();
    in.expect(")");
    id = TypeId::string;
  } else if (id) {
    in.take();
  } else {
    in.fail("UNSUPPORTED_DATATYPE", fmt::format("there is no type {}", in.peek().text));
  }
  if (id == TypeId::string && !in.accept("COLLATE UTF8_BINARY") && in.at("COLLATE")) in.refuse("COLLATE");
  return *id;
}

Field struct_field(Cursor& in) {
  Field field{in.identifier(), {}};
  in.accept(":");
  field.type = data_type(in);
  field.nullable = !in.accept("NOT NULL");
  if (in.accept("COMMENT")) in.string();
  return field;
}

}  // namespace sluice::sql::parser
