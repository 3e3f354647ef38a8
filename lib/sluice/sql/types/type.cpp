#include "sluice/sql/types/type.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace sluice::sql {
namespace {

struct Plain {
  std::string_view name;
  Physical physical;
};

/// In the order of TypeId.
constexpr auto kPlain = std::to_array<Plain>({
    {"void", Physical::int8},       {"boolean", Physical::int8},        {"tinyint", Physical::int8},
    {"smallint", Physical::int16},  {"int", Physical::int32},           {"bigint", Physical::int64},
    {"float", Physical::float32},   {"double", Physical::float64},      {"decimal", Physical::int64},
    {"string", Physical::text},     {"binary", Physical::text},         {"date", Physical::int32},
    {"timestamp", Physical::int64}, {"timestamp_ntz", Physical::int64}, {"interval", Physical::int32},
    {"interval", Physical::int64},  {"interval", Physical::interval},   {"array", Physical::list},
    {"map", Physical::list},        {"struct", Physical::structure},
});

constexpr auto kUnitNames = std::to_array<std::string_view>({"year", "month", "day", "hour", "minute", "second"});

char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c; }
char upper(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - ('a' - 'A')) : c; }

bool equal_types(const Type& a, const Type& b, bool by_name) {
  return a.id() == b.id() && a.precision() == b.precision() && a.scale() == b.scale() &&
         std::ranges::equal(a.fields(), b.fields(), [by_name](const Field& x, const Field& y) {
           return (!by_name || x.name == y.name) && equal_types(x.type, y.type, by_name);
         });
}

std::string quoted_if_needed(const std::string& name) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto is_plain = [&is_digit](char c) { return c == '_' || is_digit(c) || lower(c) != upper(c); };
  if (!name.empty() && !is_digit(name.front()) && std::ranges::all_of(name, is_plain)) return name;
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + '`';
}

std::string spell(const Type& type, bool as_sql) {
  std::string text(kPlain[static_cast<std::size_t>(type.id())].name);
  if (type.is(TypeId::decimal)) text += fmt::format("({},{})", type.precision(), type.scale());
  if (type.is_ansi_interval()) {
    text += fmt::format(" {}", kUnitNames[static_cast<std::size_t>(type.first_unit())]);
    if (type.first_unit() != type.last_unit())
      text += fmt::format(" to {}", kUnitNames[static_cast<std::size_t>(type.last_unit())]);
  }
  if (as_sql) text = upper_case(text);
  if (!type.is_nested()) return text;
  text += '<';
  for (const Field& field : type.fields()) {
    if (&field != type.fields().data()) text += as_sql ? ", " : ",";
    if (type.is(TypeId::structure)) text += as_sql ? quoted_if_needed(field.name) + ": " : field.name + ":";
    text += spell(field.type, as_sql);
  }
  return text + '>';
}

}  // namespace

Type::Type(TypeId id) : id_(id), physical_(kPlain[static_cast<std::size_t>(id)].physical) {
  if (id == TypeId::decimal) first_ = 10;
  if (id == TypeId::year_month) second_ = static_cast<std::uint8_t>(IntervalUnit::month);
  if (id == TypeId::day_time) {
    first_ = static_cast<std::uint8_t>(IntervalUnit::day);
    second_ = static_cast<std::uint8_t>(IntervalUnit::second);
  }
}

Type Type::decimal(int precision, int scale) {
  Type type(TypeId::decimal);
  type.first_ = static_cast<std::uint8_t>(precision);
  type.second_ = static_cast<std::uint8_t>(scale);
  if (precision > kMostShortDigits) type.physical_ = Physical::int128;
  return type;
}

Type Type::interval(IntervalUnit first, IntervalUnit last) {
  Type type(first < IntervalUnit::day ? TypeId::year_month : TypeId::day_time);
  type.first_ = static_cast<std::uint8_t>(first);
  type.second_ = static_cast<std::uint8_t>(last);
  return type;
}

Type Type::array(Type element, bool contains_null) {
  Type type(TypeId::array);
  type.fields_ = std::make_shared<const Schema>(Schema{{"element", std::move(element), contains_null}});
  return type;
}

Type Type::map(Type key, Type value, bool value_contains_null) {
  Type type(TypeId::map);
  type.fields_ = std::make_shared<const Schema>(
      Schema{{"key", std::move(key), false}, {"value", std::move(value), value_contains_null}});
  return type;
}

Type Type::structure(std::vector<Field> fields) {
  Type type(TypeId::structure);
  type.fields_ = std::make_shared<const Schema>(std::move(fields));
  return type;
}

bool Type::is_orderable() const {
  return !is(TypeId::map) && !is(TypeId::interval) &&
         std::ranges::all_of(fields(), [](const Field& field) { return field.type.is_orderable(); });
}

std::span<const Field> Type::fields() const { return fields_ ? std::span(*fields_) : std::span<const Field>(); }
const Type& Type::child(std::size_t index) const { return fields_->at(index).type; }
std::string Type::name() const { return spell(*this, false); }
std::string Type::sql() const { return spell(*this, true); }

bool operator==(const Type& a, const Type& b) { return equal_types(a, b, true); }
bool same_shape(const Type& a, const Type& b) { return equal_types(a, b, false); }

std::size_t width_of(Physical physical) {
  constexpr auto kWidths = std::to_array<std::size_t>({1, 2, 4, 8, 16, 4, 8, 16, 16, 8, 0});
  return kWidths[static_cast<std::size_t>(physical)];
}

bool same_name(std::string_view a, std::string_view b) { return std::ranges::equal(a, b, {}, lower, lower); }

std::string lower_case(std::string_view name) {
  std::string text(name);
  std::ranges::transform(text, text.begin(), lower);
  return text;
}

std::string upper_case(std::string_view name) {
  std::string text(name);
  std::ranges::transform(text, text.begin(), upper);
  return text;
}

}  // namespace sluice::sql
