// Compiling patterns, and formatting by them. Parsing is in datetime_parsing.cpp.
#include "sluice/sql/types/datetime_pattern.hpp"

#include <fmt/format.h>

#include <array>
#include <cstdlib>

#include "sluice/sql/types/error.hpp"
#include "sluice/sql/types/scanner.hpp"

namespace sluice::sql {
namespace {

using Element = DatetimePattern::Element;

constexpr std::size_t kManyDigits = 18;
constexpr std::size_t kDeepestSection = 32;

bool is_among(char letter, std::string_view letters) { return letters.contains(letter); }

/// Spark's class for a bad pattern depends on whether Spark 2 took it.
[[noreturn]] void fail_pattern(std::string_view pattern, const std::string& why) {
  bool quoted = false;
  bool was_valid = !pattern.contains("XXXX");
  for (const char c : pattern) {
    quoted ^= c == '\'';
    was_valid &= quoted || !is_ascii_letter(c) || is_among(c, "GyMdkHmsSEDFwWahKzZYuXL");
  }
  fail(was_valid && !quoted ? "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_PATTERN_RECOGNITION"
                            : "INVALID_DATETIME_PATTERN.WITH_SUGGESTION",
       fmt::format("the datetime pattern '{}' {}", pattern, why));
}

std::size_t longest_run(char letter) {
  constexpr auto kByLength = std::to_array<std::string_view>({"aF", "dHhKkmsV", "D", "GMLEQqzO", "XxZ", "y"});
  for (std::size_t i = 0; i < kByLength.size(); ++i)
    if (is_among(letter, kByLength[i])) return i + 1;
  return letter == 'S' ? 9 : 0;
}

Element field(std::string_view pattern, char letter, std::size_t count, bool parsing) {
  if (is_among(letter, "YWwuec"))
    fail(letter == 'e' || letter == 'c' ? "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_WEEK_BASED_PATTERN"
                                        : "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_PATTERN_RECOGNITION",
         fmt::format("the datetime pattern '{}' has the week-based '{}'; use extract()", pattern, letter));
  if (is_among(letter, "gv")) refuse(fmt::format("the letter '{}' in a datetime pattern", letter));
  if (parsing && is_among(letter, "EFQq"))
    fail_pattern(pattern, fmt::format("has '{}', which cannot be parsed", letter));
  if (count > longest_run(letter) || (letter == 'V' && count != 2) || (letter == 'O' && count != 1 && count != 4))
    fail_pattern(pattern, fmt::format("has '{}', which means nothing", std::string(count, letter)));
  Element element{letter, count};
  if (letter == 'S') {
    element.least_digits = parsing ? 1 : count;
    element.most_digits = count;
  } else if (is_among(letter, "yDdHhKkmsF") || (is_among(letter, "MLQq") && count <= 2)) {
    element.least_digits = count;
    element.most_digits = count == 1 || (letter == 'y' && count > 2) ? kManyDigits : letter == 'D' ? 3 : 2;
  }
  return element;
}

/// After the opening quote. Two quotes stand for one.
std::string take_quoted(Scanner& in, std::string_view pattern) {
  if (in.take('\'')) return "'";
  for (std::string text;; text += '\'') {
    text += in.take_while([](char c) { return c != '\''; });
    if (!in.take('\'')) fail_pattern(pattern, "has a quote that is not closed");
    if (!in.take('\'')) return text;
  }
}

void append_number(std::string& out, std::int64_t value, std::size_t width) {
  const fmt::format_int digits(std::abs(value));
  if (value < 0) out += '-';
  out.append(width - std::min(width, digits.size()), '0').append(digits.data(), digits.size());
}

void append_offset(std::string& out, const Element& element, std::int32_t offset) {
  const bool is_gmt = element.letter == 'O' || (element.letter == 'Z' && element.count == 4);
  const std::size_t style = element.letter == 'Z' && element.count < 4 ? 2 : element.count;
  if (is_gmt) out += "GMT";
  if (offset == 0 && (is_gmt || element.letter == 'X' || (element.letter == 'Z' && style == 5))) {
    out += is_gmt ? "" : "Z";
    return;
  }
  const int size = std::abs(offset);
  const char* const separator = is_gmt || style == 3 || style == 5 ? ":" : "";
  const bool has_seconds = size % 60 != 0 && (is_gmt || style > 3);
  out += offset < 0 ? '-' : '+';
  append_number(out, size / 3600, is_gmt && style == 1 ? 1 : 2);
  if (style > 1 || size / 60 % 60 != 0 || has_seconds) append_number(out += separator, size / 60 % 60, 2);
  if (has_seconds) append_number(out += separator, size % 60, 2);
}

std::string zone_name(const TimeZone& zone, std::int64_t instant, bool in_full) {
  std::string abbreviation = zone.abbreviation(instant);
  if (zone.is_fixed() ? !in_full || !zone.is_utc() : !in_full && is_ascii_letter(abbreviation.front()))
    return abbreviation;
  // An abbreviation may stand for several zones, which their offsets tell apart.
  for (const ZoneName& known : zone_names())
    if (known.abbreviation == abbreviation && TimeZone(known.id).offset_at(instant) == zone.offset_at(instant))
      return std::string(known.name);
  if (zone.is_fixed()) return abbreviation;
  refuse(fmt::format("the name in words of the time zone {}", zone.id()));
}

struct Formatter {
  std::string& out;
  WallTime time;
  const TimeZone* zone = nullptr;
  std::int64_t instant = 0;
  bool has_era = false;
  CivilDate date = civil_date(time.days);

  /// False if it lacks a zone that they need.
  bool append(std::span<const Element> elements) {
    for (std::size_t i = 0; i < elements.size(); ++i) {
      const Element& element = elements[i];
      if (element.letter == 0) {
        out += element.text;
      } else if (element.letter == '[') {
        const std::size_t before = out.size();
        if (!append(elements.subspan(i + 1, element.count))) out.resize(before);
        i += element.count;
      } else if (element.least_digits > 0) {
        append_number(out, number(element), element.count);
      } else if (!append_word(element)) {
        return false;
      }
    }
    return true;
  }

  std::int64_t number(const Element& element) {
    const std::int64_t hour = time.micros / kMicrosPerHour;
    const auto power_of_ten = [](std::size_t zeros) {
      std::int64_t power = 1;
      for (; zeros > 0; --zeros) power *= 10;
      return power;
    };
    switch (element.letter) {
      case 'y': {
        const std::int64_t year = has_era && date.year < 1 ? 1 - date.year : date.year;
        if (element.count >= 4 && year >= power_of_ten(element.count)) out += '+';
        return element.count == 2 ? std::abs(year) % 100 : year;
      }
      case 'M':
      case 'L':
        return date.month;
      case 'd':
        return date.day;
      case 'D':
        return time.days - days_of({date.year, 1, 1}) + 1;
      case 'F':
        return (date.day + 6) / 7;
      case 'H':
        return hour;
      case 'k':
        return (hour + 23) % 24 + 1;
      case 'K':
        return hour % 12;
      case 'h':
        return (hour + 11) % 12 + 1;
      case 'm':
        return time.micros / kMicrosPerMinute % 60;
      case 's':
        return time.micros / kMicrosPerSecond % 60;
      case 'S':
        return time.micros % kMicrosPerSecond * 1000 / power_of_ten(9 - element.count);
      default:
        return (date.month + 2) / 3;
    }
  }

  bool append_word(const Element& element) {
    constexpr auto kOrdinals = std::to_array<std::string_view>({"1st", "2nd", "3rd", "4th"});
    const bool in_full = element.count == 4;
    const std::size_t length = in_full ? std::string_view::npos : 3;
    const auto quarter = static_cast<std::size_t>((date.month - 1) / 3);
    if (is_among(element.letter, "ML"))
      out += month_name(date.month).substr(0, length);
    else if (element.letter == 'E')
      out += weekday_name(weekday_of(time.days)).substr(0, length);
    else if (is_among(element.letter, "Qq"))
      out += in_full ? fmt::format("{} quarter", kOrdinals[quarter]) : fmt::format("Q{}", quarter + 1);
    else if (element.letter == 'G')
      out += era_name(date.year >= 1, in_full);
    else if (element.letter == 'a')
      out += time.micros < 12 * kMicrosPerHour ? "AM" : "PM";
    else if (zone == nullptr)
      return false;
    else if (element.letter == 'V')
      out += zone->id();
    else if (element.letter == 'z')
      out += zone_name(*zone, instant, in_full);
    else
      append_offset(out, element, zone->offset_at(instant));
    return true;
  }
};

void format(std::span<const Element> elements, Formatter formatter) {
  formatter.has_era = formatter.date.year < 1 && std::ranges::count(elements, 'G', &Element::letter) > 0;
  if (!formatter.append(elements))
    fail("INVALID_DATETIME_PATTERN.WITH_SUGGESTION", "the datetime pattern shows a time zone, and the value has none");
}

}  // namespace

DatetimePattern::DatetimePattern(std::string_view pattern, Use use) {
  std::vector<std::size_t> sections;
  const auto close_section = [&] {
    elements_[sections.back()].count = elements_.size() - sections.back() - 1;
    sections.pop_back();
  };
  std::optional<std::size_t> first_number;  // of those with nothing between them
  for (Scanner in{pattern}; !in.done();) {
    const char c = in.rest.front();
    if (is_ascii_letter(c)) {
      const std::size_t count = in.take_while([c](char next) { return next == c; }).size();
      const Element& added = elements_.emplace_back(field(pattern, c, count, use == Use::parsing));
      if (added.least_digits == 0)
        first_number.reset();
      else if (first_number && added.least_digits == added.most_digits)
        elements_[*first_number].reserved_digits += added.most_digits;
      else
        first_number = elements_.size() - 1;
      continue;
    }
    first_number.reset();
    in.take(c);
    if (is_among(c, "{}#") || (c == ']' && sections.empty()))
      fail_pattern(pattern, fmt::format("must quote its '{}'", c));
    if (c == '[') {
      if (sections.size() == kDeepestSection) fail_pattern(pattern, "nests its sections too deeply");
      sections.push_back(elements_.size());
      elements_.push_back({.letter = '['});
    } else if (c == ']') {
      close_section();
    } else {
      elements_.push_back({.text = c == '\'' ? take_quoted(in, pattern) : std::string(1, c)});
    }
  }
  while (!sections.empty()) close_section();
}

void DatetimePattern::format_timestamp(std::string& out, std::int64_t instant, const TimeZone& zone) const {
  format(elements_, {out, zone.wall(instant), &zone, instant});
}

void DatetimePattern::format_wall(std::string& out, WallTime time) const { format(elements_, {out, time}); }

std::string_view month_name(int month) {
  static constexpr auto kNames =
      std::to_array<std::string_view>({"January", "February", "March", "April", "May", "June", "July", "August",
                                       "September", "October", "November", "December"});
  return kNames[static_cast<std::size_t>(month - 1)];
}

std::string_view weekday_name(int weekday) {
  static constexpr auto kNames =
      std::to_array<std::string_view>({"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"});
  return kNames[static_cast<std::size_t>(weekday)];
}

std::string_view era_name(bool is_current, bool in_full) {
  if (in_full) return is_current ? "Anno Domini" : "Before Christ";
  return is_current ? "AD" : "BC";
}

std::span<const ZoneName> zone_names() {
  static constexpr auto kNames = std::to_array<ZoneName>({
      {"UTC", "Coordinated Universal Time", "UTC"},
      {"GMT", "Greenwich Mean Time", "GMT"},
      {"PST", "Pacific Standard Time", "America/Los_Angeles"},
      {"PDT", "Pacific Daylight Time", "America/Los_Angeles"},
      {"MST", "Mountain Standard Time", "America/Denver"},
      {"MDT", "Mountain Daylight Time", "America/Denver"},
      {"CST", "Central Standard Time", "America/Chicago"},
      {"CDT", "Central Daylight Time", "America/Chicago"},
      {"EST", "Eastern Standard Time", "America/New_York"},
      {"EDT", "Eastern Daylight Time", "America/New_York"},
      {"AST", "Atlantic Standard Time", "America/Halifax"},
      {"ADT", "Atlantic Daylight Time", "America/Halifax"},
      {"HST", "Hawaii-Aleutian Standard Time", "Pacific/Honolulu"},
      {"WET", "Western European Standard Time", "Europe/Lisbon"},
      {"WEST", "Western European Summer Time", "Europe/Lisbon"},
      {"CET", "Central European Standard Time", "Europe/Paris"},
      {"CEST", "Central European Summer Time", "Europe/Paris"},
      {"EET", "Eastern European Standard Time", "Europe/Bucharest"},
      {"EEST", "Eastern European Summer Time", "Europe/Bucharest"},
      {"CST", "China Standard Time", "Asia/Shanghai"},
      {"JST", "Japan Standard Time", "Asia/Tokyo"},
      {"AEST", "Australian Eastern Standard Time", "Australia/Sydney"},
      {"AEDT", "Australian Eastern Daylight Time", "Australia/Sydney"},
  });
  return kNames;
}

}  // namespace sluice::sql
