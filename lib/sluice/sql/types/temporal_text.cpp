#include "sluice/sql/types/temporal_text.hpp"

#include <fmt/format.h>

#include <array>
#include <chrono>

#include "sluice/sql/types/error.hpp"
#include "sluice/sql/types/number_text.hpp"
#include "sluice/sql/types/scanner.hpp"

namespace sluice::sql {
namespace {

/// As much as there is of a year, a month and a day. Only a whole date may have anything after it.
std::optional<std::int32_t> scan_date(Scanner& in, std::size_t year_digits) {
  const int sign = in.take_sign() < 0 ? -1 : 1;
  const auto year = in.take_number(4, year_digits);
  const auto next = [&in] { return in.done() ? 1 : in.take('-') ? in.take_number(1, 2) : std::nullopt; };
  const auto month = next();
  const auto day = next();
  if (!year || !month || !day) return {};
  return try_days_of({sign * static_cast<int>(*year), static_cast<int>(*month), static_cast<int>(*day)});
}

/// Only a time with seconds may have anything after it.
std::optional<std::int64_t> scan_time(Scanner& in) {
  const auto hour = in.take_number(1, 2);
  const auto next = [&in] { return in.done() ? 0 : in.take(':') ? in.take_number(1, 2) : std::nullopt; };
  const auto minute = next();
  const auto second = next();
  if (!hour || !minute || !second || *hour > 23 || *minute > 59 || *second > 59) return {};
  const std::int64_t fraction = in.take('.') ? fraction_micros(in.take_while(is_ascii_digit)) : 0;
  return *hour * kMicrosPerHour + *minute * kMicrosPerMinute + *second * kMicrosPerSecond + fraction;
}

struct TimestampParts {
  std::optional<std::int32_t> days;
  std::int64_t micros = 0;
  std::string_view zone;
};

std::optional<TimestampParts> scan_timestamp(std::string_view text) {
  Scanner in{trim_blanks(text)};
  TimestampParts parts;
  if (!in.take('T') && !in.rest.substr(0, 3).contains(':')) {
    parts.days = scan_date(in, 6);
    if (!parts.days) return {};
    if (in.done()) return parts;
    if (!in.take(' ') && !in.take('T')) return {};
  }
  const auto micros = scan_time(in);
  if (!micros) return {};
  parts.micros = *micros;
  parts.zone = trim_blanks(in.rest);
  return parts;
}

std::int64_t system_now() {
  const auto since_1970 = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(since_1970).count();
}

void append_pair(std::string& out, char separator, std::int64_t value) {
  const std::array<char, 3> text{separator, static_cast<char>('0' + value / 10), static_cast<char>('0' + value % 10)};
  out.append(text.data(), text.size());
}

}  // namespace

std::optional<std::int32_t> parse_date(std::string_view text) {
  Scanner in{trim_blanks(text)};
  const auto days = scan_date(in, 7);
  return in.done() || in.take(' ') || in.take('T') ? days : std::nullopt;
}

std::optional<std::int64_t> parse_timestamp(std::string_view text, const TimeZone& zone,
                                            std::optional<std::int64_t> now) {
  const auto parts = scan_timestamp(text);
  if (!parts) return {};
  const auto in_zone = [&](const TimeZone& chosen) {
    return chosen.try_instant({parts->days ? *parts->days : chosen.to_date(now ? *now : system_now()), parts->micros});
  };
  if (parts->zone.empty()) return in_zone(zone);
  const std::optional<TimeZone> named = TimeZone::find(parts->zone);
  return named ? in_zone(*named) : std::nullopt;
}

std::optional<std::int64_t> parse_timestamp_ntz(std::string_view text, bool allow_zone) {
  const auto parts = scan_timestamp(text);
  if (!parts || !parts->days || (!parts->zone.empty() && !(allow_zone && TimeZone::find(parts->zone)))) return {};
  return try_micros_of({*parts->days, parts->micros});
}

std::optional<std::int64_t> parse_special_time(std::string_view text, TypeId type, const Environment& environment) {
  Scanner in{trim_blanks(text)};
  const std::string word = lower_case(in.take_while(is_ascii_letter));
  if (word != "epoch" && word != "now" && word != "today" && word != "tomorrow" && word != "yesterday") return {};
  if (!in.done() && (word == "now" || !TimeZone::find(trim_blanks(in.rest)))) return {};
  if (word == "epoch") return 0;
  const TimeZone zone(environment.time_zone);
  WallTime time = zone.wall(environment.now);
  if (word != "now") time = {time.days + (word == "tomorrow" ? 1 : word == "yesterday" ? -1 : 0), 0};
  if (type == TypeId::date) return time.days;
  return type == TypeId::timestamp_ntz ? micros_of(time) : zone.instant(time, zone.offset_at(environment.now));
}

void format_date(std::string& out, std::int64_t days) {
  const CivilDate date = civil_date(days);
  if (date.year < 0 || date.year > 9999) {
    out += fmt::format("{:+05}", date.year);
  } else {
    for (const int unit : {1000, 100, 10, 1}) out += static_cast<char>('0' + date.year / unit % 10);
  }
  append_pair(out, '-', date.month);
  append_pair(out, '-', date.day);
}

void format_timestamp(std::string& out, WallTime time) {
  format_date(out, time.days);
  append_pair(out, ' ', time.micros / kMicrosPerHour);
  append_pair(out, ':', time.micros / kMicrosPerMinute % 60);
  append_pair(out, ':', time.micros / kMicrosPerSecond % 60);
  format_fraction(out, time.micros % kMicrosPerSecond);
}

void format_fraction(std::string& out, std::int64_t micros) {
  if (micros != 0) out += '.';
  for (; micros != 0; micros = micros % 100'000 * 10) out += static_cast<char>('0' + micros / 100'000);
}

TypedValue temporal_literal(TypeId type, std::string_view text, const Environment& environment) {
  std::optional<std::int64_t> value = parse_special_time(text, type, environment);
  if (!value) {
    if (type == TypeId::date)
      value = parse_date(text);
    else if (type == TypeId::timestamp_ntz)
      value = parse_timestamp_ntz(text);
    else
      value = parse_timestamp(text, TimeZone(environment.time_zone), environment.now);
  }
  if (!value) fail("INVALID_TYPED_LITERAL", fmt::format("'{}' is not a valid {}", text, Type(type).sql()));
  return {type, Value::of_integer(*value)};
}

}  // namespace sluice::sql
