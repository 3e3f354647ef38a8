// Stepping from a date or timestamp, and counting the steps between two.
#include <fmt/format.h>

#include <array>
#include <cmath>

#include "sluice/sql/functions/temporal.hpp"
#include "sluice/sql/types/datetime_pattern.hpp"

namespace sluice::sql {
namespace {

using std::int32_t;
using std::int64_t;

/// A unit of timestampadd() and timestampdiff(), which is so many months or so many microseconds.
struct Step {
  explicit Step(std::string_view name) {
    constexpr auto kSteps = std::to_array<std::tuple<std::string_view, int, int64_t>>({
        {"year", 12, 0},
        {"quarter", 3, 0},
        {"month", 1, 0},
        {"week", 0, 7 * kMicrosPerDay},
        {"day", 0, kMicrosPerDay},
        {"dayofyear", 0, kMicrosPerDay},
        {"hour", 0, kMicrosPerHour},
        {"minute", 0, kMicrosPerMinute},
        {"second", 0, kMicrosPerSecond},
        {"millisecond", 0, 1000},
        {"microsecond", 0, 1},
    });
    for (const auto& [known, its_months, its_micros] : kSteps)
      if (same_name(known, name)) std::tie(months, micros) = std::tie(its_months, its_micros);
    if (months == 0 && micros == 0)
      fail("INVALID_PARAMETER_VALUE.DATETIME_UNIT",
           fmt::format("{} is not a unit from YEAR down to MICROSECOND", name));
  }

  [[nodiscard]] int64_t add(int64_t count, int64_t instant, const TimeZone& zone) const {
    try {
      const Interval interval = months != 0 ? Interval{narrowed<int32_t>(Int128{count} * months), 0, 0}
                                            : day_time_interval(narrowed<int64_t>(Int128{count} * micros));
      return add_to_timestamp(instant, interval, zone);
    } catch (const SqlError&) {
      fail("DATETIME_OVERFLOW", fmt::format("adding {} units takes a timestamp beyond its type's range", count));
    }
  }

  [[nodiscard]] int64_t between(WallTime start, WallTime end) const {
    if (months == 0)
      return narrowed<int64_t>((Int128{end.days - start.days} * kMicrosPerDay + end.micros - start.micros) / micros);
    if (end.days > start.days && end.micros < start.micros) --end.days;
    if (end.days < start.days && end.micros > start.micros) ++end.days;
    const auto packed = [](CivilDate date) { return (int64_t{date.year} * 12 + date.month) * 32 + date.day; };
    return (packed(civil_date(end.days)) - packed(civil_date(start.days))) / 32 / months;
  }

  int months = 0;
  int64_t micros = 0;
};

struct Weekday {
  explicit Weekday(std::string_view name) {
    for (; number < 7; ++number)
      for (const std::size_t length : {std::size_t{2}, std::size_t{3}, std::string_view::npos})
        if (same_name(weekday_name(number).substr(0, length), name)) return;
    fail("ILLEGAL_DAY_OF_WEEK", fmt::format("'{}' is not a day of the week", name));
  }

  int number = 0;
};

double months_between(const TimeZone& zone, int64_t end, int64_t start, bool rounds) {
  const CivilDate to = civil_date(zone.to_date(end));
  const CivilDate from = civil_date(zone.to_date(start));
  const auto is_last = [](CivilDate date) { return date.day == days_in_month(date.year, date.month); };
  const auto second_of_day = [&zone](int64_t instant) {
    return (instant - zone.from_date(zone.to_date(instant))) / kMicrosPerSecond;
  };
  const double whole = (to.year - from.year) * 12 + to.month - from.month;
  if (to.day == from.day || (is_last(to) && is_last(from))) return whole;
  const int64_t seconds = int64_t{to.day - from.day} * 86'400 + second_of_day(end) - second_of_day(start);
  const double months = whole + static_cast<double>(seconds) / (31 * 86'400);
  return rounds ? std::floor(months * 1e8 + 0.5) / 1e8 : months;
}

ExprPtr takes_count_of_days(CallSite& site) {
  if (!site.args[1]->type.is(TypeId::string)) require_integer(site, 1, TypeId::int32);
  return nullptr;
}

ExprPtr takes_unit_of_length(CallSite& site) {
  const Expr& unit = *site.args[0];
  if (unit.is_literal() && unit.type.is(TypeId::string) && !unit.value.is_null() &&
      same_name(unit.value.text(), "dayofyear"))
    fail("INVALID_PARAMETER_VALUE.DATETIME_UNIT", "a difference cannot be counted in DAYOFYEAR; use DAY");
  return nullptr;
}

/// Spark does not check sums of days for overflow.
int32_t wrapped(int64_t days) { return static_cast<int32_t>(days); }

}  // namespace

void add_date_step_functions(Functions& functions) {
  define(functions,
         {.usage = "date_add(date, days)",
          .summary = "The date that many days later.",
          .aliases = {"dateadd"},
          .parameters = {TypeId::date, TypeId::int32},
          .prepare = takes_count_of_days,
          .kernel = each_row<int32_t, int32_t>([](int64_t date, int32_t days) { return wrapped(date + days); })});
  const KernelMaker subtract = each_row<int32_t, int32_t>([](int64_t a, int32_t b) { return wrapped(a - b); });
  define(functions, {.usage = "date_sub(date, days)",
                     .summary = "The date that many days earlier.",
                     .parameters = {TypeId::date, TypeId::int32},
                     .prepare = takes_count_of_days,
                     .kernel = subtract});
  define(functions, {.usage = "datediff(end, start)",
                     .summary = "The number of days from one date to the other.",
                     .aliases = {"date_diff"},
                     .parameters = {TypeId::date, TypeId::date},
                     .result = TypeId::int32,
                     .kernel = subtract});
  define(functions, {.usage = "add_months(date, months)",
                     .summary = "The same day of a later month, or that month's last.",
                     .parameters = {TypeId::date, TypeId::int32},
                     .outcome = Outcome::value_or_error,
                     .kernel = each_row<int32_t, int32_t>(
                         [](int32_t days, int32_t months) { return checked_date(add_months(days, months)); })});
  define(functions, {.usage = "last_day(date)",
                     .summary = "The last day of its month.",
                     .parameters = {TypeId::date},
                     .kernel = each_row<int32_t>([](int64_t days) {
                       const CivilDate date = civil_date(days);
                       return wrapped(days + days_in_month(date.year, date.month) - date.day);
                     })});
  define(functions, {.usage = "next_day(date, weekday)",
                     .summary = "The first later date that is such a day as `Mon`.",
                     .parameters = {TypeId::date, TypeId::string},
                     .outcome = Outcome::value_or_error,
                     .kernel = each_row<int32_t, std::string_view>(
                         [weekday = LastCompiled<Weekday>()](int64_t days, std::string_view name) mutable {
                           return wrapped(days + 7 - weekday_of(days - weekday(name).number));
                         })});
  define(functions, {.usage = "months_between(end, start[, round])",
                     .summary = "The number of months between two timestamps, with a fraction in months of 31 days.",
                     .parameters = {TypeId::timestamp, TypeId::timestamp, TypeId::boolean},
                     .defaults = {Value::of_integer(1)},
                     .result = TypeId::float64,
                     .outcome = Outcome::value_or_error,
                     .kernel = each_row_in_zone<int64_t, int64_t, bool>(months_between)});
  functions.push_back(rewritten("timestampadd(unit, count, timestamp)",
                                "Adds so many of a unit, from YEAR down to MICROSECOND.", 3, 3, [](CallSite& site) {
                                  coerce_argument(site, 1, TypeId::int64);
                                  if (!site.args[2]->type.is_timestamp()) coerce_argument(site, 2, TypeId::timestamp);
                                  coerce_argument(site, 0, TypeId::string);
                                  return make_call("add_units", site.args[2]->type,
                                                   {site.args[2], site.args[1], site.args[0]});
                                }));
  define(functions, {.usage = "add_units",
                     .parameters = {{}, {}, {}},
                     .outcome = Outcome::value_or_error,
                     .kernel = each_row_in_zone<int64_t, int64_t, std::string_view>(
                         [step = LastCompiled<Step>()](const TimeZone& zone, int64_t instant, int64_t count,
                                                       std::string_view unit) mutable {
                           return step(unit).add(count, instant, zone);
                         })});
  define(functions, {.usage = "timestampdiff(unit, start, end)",
                     .summary = "The number of whole units between two timestamps.",
                     .aliases = {"timediff"},
                     .parameters = {TypeId::string, TypeId::timestamp, TypeId::timestamp},
                     .result = TypeId::int64,
                     .outcome = Outcome::value_or_error,
                     .prepare = takes_unit_of_length,
                     .kernel = each_row_in_zone<std::string_view, int64_t, int64_t>(
                         [step = LastCompiled<Step>()](const TimeZone& zone, std::string_view unit, int64_t start,
                                                       int64_t end) mutable {
                           return step(unit).between(zone.wall(start), zone.wall(end));
                         })});
}

}  // namespace sluice::sql
