#include "sluice/sql/functions/value_text.hpp"

#include <fmt/format.h>

#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/functions/loops.hpp"
#include "sluice/sql/types/decimal.hpp"
#include "sluice/sql/types/interval_text.hpp"
#include "sluice/sql/types/number_text.hpp"

namespace sluice::sql {
namespace {

void append_nested(std::string& out, const Vector& vector, std::size_t row, const TimeZone& zone) {
  const Type& type = vector.type;
  const bool is_struct = type.is(TypeId::structure);
  const ListEntry entry = is_struct ? ListEntry{static_cast<std::uint32_t>(row), 1} : vector.values<ListEntry>()[row];
  out += type.is(TypeId::array) ? '[' : '{';
  for (std::size_t i = 0; i < entry.count; ++i) {
    for (std::size_t child = 0; child < vector.children.size(); ++child) {
      if (i + child > 0) out += child > 0 && !is_struct ? " -> " : ", ";
      append_value_text(out, *vector.children[child], entry.first + i, zone);
    }
  }
  out += type.is(TypeId::array) ? ']' : '}';
}

}  // namespace

void append_value_text(std::string& out, const Vector& vector, std::size_t row, const TimeZone& zone) {
  const Type& type = vector.type;
  const auto integer = [&] { return static_cast<std::int64_t>(integer_at(vector, row)); };
  switch (vector.is_null(row) ? TypeId::null : type.id()) {
    case TypeId::null:
      out += "null";
      return;
    case TypeId::boolean:
      out += integer() != 0 ? "true" : "false";
      return;
    case TypeId::float32:
      out += float_text(vector.at<float>(row));
      return;
    case TypeId::float64:
      out += double_text(vector.at<double>(row));
      return;
    case TypeId::decimal:
      out += decimal_text({integer_at(vector, row), type.scale()});
      return;
    case TypeId::string:
    case TypeId::binary:
      out += vector.at<Text>(row).view();
      return;
    case TypeId::date:
      return format_date(out, integer());
    case TypeId::timestamp:
      return format_timestamp(out, zone.wall(integer()));
    case TypeId::timestamp_ntz:
      return format_timestamp(out, wall_time(integer()));
    case TypeId::year_month:
    case TypeId::day_time:
      return format_ansi_interval(out, integer(), type);
    case TypeId::interval:
      return format_interval(out, vector.at<Interval>(row));
    case TypeId::array:
    case TypeId::map:
    case TypeId::structure:
      return append_nested(out, vector.stored(), vector.place(row), zone);
    default:
      const fmt::format_int digits(integer());
      out.append(digits.data(), digits.size());
  }
}

std::string to_text(const Value& value, const Type& type, const Environment& environment) {
  if (value.is_null()) return "NULL";
  std::string text;
  const bool zoned = type.is(TypeId::timestamp) || type.is_nested();
  append_value_text(text, *make_constant(type, value, 1), 0, zoned ? TimeZone(environment.time_zone) : TimeZone());
  return text;
}

}  // namespace sluice::sql
