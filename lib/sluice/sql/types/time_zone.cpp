#include "sluice/sql/types/time_zone.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>

#include "sluice/sql/types/error.hpp"
#include "sluice/sql/types/scanner.hpp"
#include "sluice/sql/types/value.hpp"

namespace sluice::sql {
namespace {

using Region = std::chrono::time_zone;

constexpr std::int64_t kSecondsPerDay = 86'400;

/// The ids that Java keeps from its first years.
constexpr auto kShortIds = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"ACT", "Australia/Darwin"},
    {"AET", "Australia/Sydney"},
    {"AGT", "America/Argentina/Buenos_Aires"},
    {"ART", "Africa/Cairo"},
    {"AST", "America/Anchorage"},
    {"BET", "America/Sao_Paulo"},
    {"BST", "Asia/Dhaka"},
    {"CAT", "Africa/Harare"},
    {"CNT", "America/St_Johns"},
    {"CST", "America/Chicago"},
    {"CTT", "Asia/Shanghai"},
    {"EAT", "Africa/Addis_Ababa"},
    {"ECT", "Europe/Paris"},
    {"EST", "-05:00"},
    {"HST", "-10:00"},
    {"IET", "America/Indiana/Indianapolis"},
    {"IST", "Asia/Kolkata"},
    {"JST", "Asia/Tokyo"},
    {"MIT", "Pacific/Apia"},
    {"MST", "-07:00"},
    {"NET", "Asia/Yerevan"},
    {"NST", "Pacific/Auckland"},
    {"PLT", "Asia/Karachi"},
    {"PNT", "America/Phoenix"},
    {"PRT", "America/Puerto_Rico"},
    {"PST", "America/Los_Angeles"},
    {"SST", "Pacific/Guadalcanal"},
    {"VST", "Asia/Ho_Chi_Minh"},
});

/// +h, +hh, +hhmm, +hhmmss, +h:m or +h:mm:ss, up to 18 hours.
std::optional<std::int32_t> parse_offset(std::string_view text) {
  Scanner in{text};
  const int sign = in.take_sign();
  const auto hours = in.take_number(1, 2);
  const bool colons = in.take(':');
  const auto minutes = in.done() && !colons ? 0 : in.take_number(colons && in.rest.size() == 1 ? 1 : 2, 2);
  const auto seconds = in.done() ? 0 : in.take(':') == colons ? in.take_number(2, 2) : std::nullopt;
  if (sign == 0 || !hours || !minutes || !seconds || !in.done() || *minutes > 59 || *seconds > 59) return {};
  const auto offset = static_cast<std::int32_t>(*hours * 3600 + *minutes * 60 + *seconds);
  return offset <= 18 * 3600 ? std::optional(sign * offset) : std::nullopt;
}

/// Unlike locate_zone(), it does not throw for each bad row.
const Region* find_region(std::string_view name) {
  const std::chrono::tzdb& database = std::chrono::get_tzdb();
  const bool known = std::ranges::binary_search(database.zones, name, {}, &Region::name) ||
                     std::ranges::binary_search(database.links, name, {}, &std::chrono::time_zone_link::name);
  return known ? database.locate_zone(name) : nullptr;
}

std::int64_t saturated(Int128 micros) {
  using Limits = std::numeric_limits<std::int64_t>;
  return static_cast<std::int64_t>(std::clamp<Int128>(micros, Limits::min(), Limits::max()));
}

/// The rules at an instant, which may be far outside the years that std::chrono knows.
std::chrono::sys_info rules_at(const void* region, std::int64_t instant) {
  constexpr std::int64_t kEarliest = days_of({1600, 1, 1}) * kSecondsPerDay;
  constexpr std::int64_t kSettled = days_of({2200, 1, 1}) * kSecondsPerDay;
  constexpr std::int64_t kCycle = 146'097 * kSecondsPerDay;  // after which dates fall on the same weekdays again
  const std::int64_t second = std::max(floor_div(instant, kMicrosPerSecond), kEarliest);
  const std::chrono::seconds shift(std::max<std::int64_t>(0, second - kSettled) / kCycle * kCycle);
  std::chrono::sys_info rules =
      static_cast<const Region*>(region)->get_info(std::chrono::sys_seconds(std::chrono::seconds(second) - shift));
  if (shift.count() != 0) {
    rules.begin = std::max(rules.begin, std::chrono::sys_seconds(std::chrono::seconds(kSettled))) + shift;
    rules.end = std::min(rules.end, std::chrono::sys_seconds(std::chrono::seconds(kSettled + kCycle))) + shift;
  }
  return rules;
}

}  // namespace

TimeZone::TimeZone(std::string_view id) {
  std::optional<TimeZone> found = find(id);
  if (!found)
    fail("INVALID_TIMEZONE",
         fmt::format("'{}' is not a time zone; give a region as America/Los_Angeles, or an offset as -08:00", id));
  *this = std::move(*found);
}

std::optional<TimeZone> TimeZone::find(std::string_view id) {
  if (id == "Z") return fixed(0);
  if (const auto offset = parse_offset(id)) return fixed(*offset);
  for (const std::string_view prefix : {"UTC", "GMT", "UT", "Etc/UTC"}) {
    const auto offset = id == prefix             ? 0
                        : id.starts_with(prefix) ? parse_offset(id.substr(prefix.size()))
                                                 : std::nullopt;
    if (!offset) continue;
    TimeZone zone = fixed(*offset);
    zone.name_ = std::string(prefix) + (*offset == 0 ? "" : zone.id());
    return zone;
  }
  for (const auto& [short_id, full_id] : kShortIds)
    if (id == short_id) return find(full_id);
  TimeZone zone;
  zone.region_ = find_region(id);
  if (zone.region_ == nullptr) return {};
  zone.name_ = id;
  std::swap(zone.first_, zone.last_);
  return zone;
}

TimeZone TimeZone::fixed(std::int32_t offset_seconds) {
  TimeZone zone;
  zone.offset_ = offset_seconds;
  if (offset_seconds == 0) zone.name_ = "Z";
  return zone;
}

std::string TimeZone::id() const {
  if (!name_.empty()) return name_;
  if (offset_ == 0) return "UTC";
  const int size = std::abs(offset_);
  const std::string text = fmt::format("{}{:02}:{:02}", offset_ < 0 ? '-' : '+', size / 3600, size / 60 % 60);
  return size % 60 == 0 ? text : fmt::format("{}:{:02}", text, size % 60);
}

std::string TimeZone::abbreviation(std::int64_t instant) const {
  if (is_fixed()) return name_ == "Etc/UTC" ? "UTC" : id();
  // Java names times from before standard time by the standard time of today.
  const std::string name = rules_at(region_, instant).abbrev;
  return name == "LMT" ? rules_at(region_, days_of({2025, 1, 1}) * kMicrosPerDay).abbrev : name;
}

void TimeZone::look_up(std::int64_t instant) const {
  const std::chrono::sys_info rules = rules_at(region_, instant);
  first_ = saturated(Int128{rules.begin.time_since_epoch().count()} * kMicrosPerSecond);
  last_ = saturated(Int128{rules.end.time_since_epoch().count()} * kMicrosPerSecond - 1);
  offset_ = static_cast<std::int32_t>(rules.offset.count());
}

std::optional<std::int64_t> TimeZone::try_instant(WallTime time, std::optional<std::int32_t> preferred_offset) const {
  if (is_fixed()) return try_micros_of(time, offset_);
  const Int128 shown = Int128{time.days} * kMicrosPerDay + time.micros;
  const auto offset_before = [&](std::int64_t seconds) {
    return offset_at(saturated(shown - Int128{seconds} * kMicrosPerSecond));
  };
  const std::int32_t earlier = offset_before(kSecondsPerDay);
  const std::int32_t later = offset_before(-kSecondsPerDay);
  const bool take_later = later != earlier && offset_before(later) == later &&
                          (preferred_offset == later || offset_before(earlier) != earlier);
  return try_micros_of(time, take_later ? later : earlier);
}

std::int64_t TimeZone::instant(WallTime time, std::optional<std::int32_t> preferred_offset) const {
  const std::optional<std::int64_t> micros = try_instant(time, preferred_offset);
  if (!micros) fail_time_overflow();
  return *micros;
}

}  // namespace sluice::sql
