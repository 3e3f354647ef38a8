// Parsing by a datetime pattern, as strictly as Java does it for Spark.
#include <fmt/format.h>

#include <array>
#include <utility>

#include "sluice/sql/types/datetime_pattern.hpp"
#include "sluice/sql/types/error.hpp"
#include "sluice/sql/types/scanner.hpp"

namespace sluice::sql {
namespace {

using Element = DatetimePattern::Element;

enum Part : std::uint8_t {
  era,
  year,
  month,
  day,
  day_of_year,
  half,
  hour,
  hour_of_half,
  minute,
  second,
  micros,
  offset
};

/// It is copied to try an optional section.
struct Parser {
  Scanner in;
  std::array<std::optional<std::int32_t>, offset + 1> parts = {};
  std::string_view zone = {};

  bool parse(std::span<const Element> elements) {
    for (std::size_t i = 0; i < elements.size(); ++i) {
      const Element& element = elements[i];
      if (element.letter == '[') {
        if (Parser trial = *this; trial.parse(elements.subspan(i + 1, element.count))) *this = trial;
        i += element.count;
      } else if (!(element.letter == 0        ? in.take(element.text)
                   : element.least_digits > 0 ? number(element)
                                              : word(element))) {
        return false;
      }
    }
    return true;
  }

  /// False if it is out of range, or the text has given another value.
  bool set(Part part, std::int64_t value, std::int64_t least, std::int64_t most) {
    if (value < least || value > most || parts[part].value_or(value) != value) return false;
    parts[part] = static_cast<std::int32_t>(value);
    return true;
  }

  bool number(const Element& element) {
    const bool is_long_year = element.letter == 'y' && element.count >= 4;
    const int sign = element.letter == 'y' && element.count != 2 ? in.take_sign() : 0;
    const std::string_view run = Scanner(in).take_while(is_ascii_digit);
    const std::size_t unreserved = run.size() - std::min(run.size(), element.reserved_digits);
    const std::size_t width = std::clamp(unreserved, element.least_digits, element.most_digits);
    const auto value = in.take_number(width, width);
    // A plus is there exactly if a year of four digits or more outgrows its width.
    if (!value || (sign >= 0 && (sign > 0) != (is_long_year && width > element.count))) return false;
    switch (element.letter) {
      case 'y':
        return set(year, element.count == 2 ? 2000 + *value : sign < 0 ? -*value : *value, -999'999'999, 999'999'999);
      case 'd':
        return set(day, *value, 1, 31);
      case 'D':
        return set(day_of_year, *value, 1, 366);
      case 'H':
        return set(hour, *value, 0, 23);
      case 'k':
        return *value >= 1 && set(hour, *value == 24 ? 0 : *value, 0, 23);
      case 'K':
        return set(hour_of_half, *value, 0, 11);
      case 'h':
        return *value >= 1 && set(hour_of_half, *value == 12 ? 0 : *value, 0, 11);
      case 'm':
        return set(minute, *value, 0, 59);
      case 's':
        return set(second, *value, 0, 59);
      case 'S':
        return set(micros, fraction_micros(run.substr(0, width)), 0, kMicrosPerSecond);
      default:
        return set(month, *value, 1, 12);
    }
  }

  bool word(const Element& element) {
    const bool in_full = element.count == 4;
    switch (element.letter) {
      case 'M':
      case 'L':
        for (int i = 1; i <= 12; ++i)
          if (in.take(month_name(i).substr(0, in_full ? std::string_view::npos : 3))) return set(month, i, 1, 12);
        return false;
      case 'G':
        return either(era, era_name(false, in_full), era_name(true, in_full));
      case 'a':
        return either(half, "AM", "PM");
      case 'z':
        if (zone_in_words(in_full)) return true;
        if (!zone_id()) return false;
        if (zone.size() == 3 && zone != "UTC" && zone != "GMT")
          refuse(fmt::format("parsing the ambiguous zone name {}", zone));
        return true;
      case 'V':
        return zone_id();
      default:
        return zone_offset(element);
    }
  }

  bool either(Part part, std::string_view zero, std::string_view one) {
    return in.take(zero) ? set(part, 0, 0, 1) : in.take(one) && set(part, 1, 0, 1);
  }

  bool zone_in_words(bool in_full) {
    for (const ZoneName& known : zone_names()) {
      Scanner after = in;
      if (!after.take(in_full ? known.name : known.abbreviation) || Scanner(after).take_sign() != 0) continue;
      in = after;
      zone = known.id;
      return true;
    }
    return false;
  }

  /// The longest that there is.
  bool zone_id() {
    constexpr std::size_t kLongestId = 40;
    for (zone = in.rest.substr(0, kLongestId); !zone.empty(); zone.remove_suffix(1)) {
      const std::size_t sign = !zone.contains('/') ? zone.find_first_of("+-") : zone.size();
      const bool is_abridged = sign < zone.size() && (zone.size() < sign + 6 || zone[sign + 3] != ':');
      if (!is_abridged && TimeZone::find(zone)) return in.take(zone);
    }
    return false;
  }

  bool zone_offset(const Element& element) {
    const bool is_gmt = element.letter == 'O' || (element.letter == 'Z' && element.count == 4);
    const std::size_t style = element.letter == 'Z' && element.count < 4 ? 2 : element.count;
    if (is_gmt && !in.take("GMT")) return false;
    const int sign = in.take_sign();
    if (sign == 0)
      return (is_gmt || ((element.letter == 'X' || (element.letter == 'Z' && style == 5)) && in.take("Z"))) &&
             set(offset, 0, 0, 0);
    const auto next_pair = [&]() -> std::optional<std::int64_t> {
      Scanner after = in;
      if ((is_gmt || style == 3 || style == 5) && !after.take(':')) return {};
      const auto value = after.take_number(2, 2);
      if (!value || *value > 59) return {};
      in = after;
      return value;
    };
    const auto hours = in.take_number(is_gmt && style == 1 ? 1 : 2, 2);
    const auto minutes = next_pair();
    const auto seconds = minutes && (is_gmt || style > 3) ? next_pair() : std::nullopt;
    constexpr std::int64_t kMost = std::int64_t{18} * 3600;
    return hours && (minutes || style == 1) &&
           set(offset, sign * (*hours * 3600 + minutes.value_or(0) * 60 + seconds.value_or(0)), -kMost, kMost);
  }

  std::optional<std::int32_t> days() {
    std::int32_t whole_year = parts[year].value_or(1970);
    if (parts[era] && parts[year] && whole_year < 1) return {};
    if (parts[era] == 0 && parts[year]) whole_year = 1 - whole_year;
    if (const auto ordinal = parts[day_of_year]) {
      const CivilDate date = civil_date(days_of({whole_year, 1, 1}) + *ordinal - 1);
      if (date.year != whole_year || !set(month, date.month, 1, 12) || !set(day, date.day, 1, 31)) return {};
    }
    return try_days_of({whole_year, parts[month].value_or(1), parts[day].value_or(1)});
  }

  std::optional<WallTime> parse_all(std::span<const Element> elements) {
    if (!parse(elements) || !in.done()) return {};
    if (const auto of_day = parts[hour];
        of_day && !(set(half, *of_day / 12, 0, 1) && set(hour_of_half, *of_day % 12, 0, 11)))
      return {};
    const auto date = days();
    if (!date) return {};
    const auto of = [this](Part part) { return std::int64_t{parts[part].value_or(0)}; };
    return WallTime{*date, (12 * of(half) + of(hour_of_half)) * kMicrosPerHour + of(minute) * kMicrosPerMinute +
                               of(second) * kMicrosPerSecond + of(micros)};
  }
};

}  // namespace

std::optional<std::int64_t> DatetimePattern::parse_timestamp(std::string_view text, const TimeZone& zone) const {
  Parser parser{{text}};
  const auto time = parser.parse_all(elements_);
  if (!time) return {};
  if (!parser.zone.empty()) return TimeZone(parser.zone).try_instant(*time);
  const auto given = parser.parts[offset];
  return given ? try_micros_of(*time, *given) : zone.try_instant(*time);
}

std::optional<std::int64_t> DatetimePattern::parse_timestamp_ntz(std::string_view text, bool allow_zone) const {
  Parser parser{{text}};
  const auto time = parser.parse_all(elements_);
  return time && (allow_zone || (parser.zone.empty() && !parser.parts[offset])) ? try_micros_of(*time) : std::nullopt;
}

std::optional<std::int32_t> DatetimePattern::parse_date(std::string_view text) const {
  const auto time = Parser{{text}}.parse_all(elements_);
  return time ? std::optional(static_cast<std::int32_t>(time->days)) : std::nullopt;
}

}  // namespace sluice::sql
