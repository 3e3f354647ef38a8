// The fields of dates, timestamps and intervals, and truncation to them.
#include <fmt/format.h>

#include <array>

#include "sluice/sql/functions/temporal.hpp"
#include "sluice/sql/types/datetime_pattern.hpp"
#include "sluice/sql/types/interval_text.hpp"

namespace sluice::sql {
namespace {

using std::int32_t;
using std::int64_t;

int32_t day_of_year(int64_t days) { return static_cast<int32_t>(days - days_of({civil_date(days).year, 1, 1})) + 1; }
/// A week belongs to the year that has its Thursday.
int64_t thursday_of_week(int64_t days) { return days - weekday_of(days) + 3; }

/// Whether `word` is one of `words`, which have spaces around them.
bool is_listed(std::string_view words, std::string_view word) {
  return !word.contains(' ') && words.contains(fmt::format(" {} ", lower_case(word)));
}

struct Extraction {
  std::string_view spellings;
  std::string_view function;
  std::optional<IntervalUnit> unit = {};
};

constexpr auto kExtractions = std::to_array<Extraction>({
    {" year y years yr yrs ", "year", IntervalUnit::year},
    {" yearofweek ", "year_of_week"},
    {" quarter qtr ", "quarter"},
    {" month mon mons months ", "month", IntervalUnit::month},
    {" week w weeks ", "weekofyear"},
    {" day d days ", "day", IntervalUnit::day},
    {" dayofweek dow ", "dayofweek"},
    {" dayofweek_iso dow_iso ", "iso_weekday"},
    {" doy ", "dayofyear"},
    {" hour h hours hr hrs ", "hour", IntervalUnit::hour},
    {" minute m min mins minutes ", "minute", IntervalUnit::minute},
    {" second s sec seconds secs ", "second_with_fraction", IntervalUnit::second},
});

ExprPtr bind_extract(CallSite& site) {
  if (!is_foldable(site.args[0]) || !(site.args[0]->type.is(TypeId::string) || site.args[0]->type.is(TypeId::null)))
    fail("NON_FOLDABLE_ARGUMENT", fmt::format("the field of `{}` must be a constant string", site.name));

  const Value field = constant_argument(site, 0);
  if (field.is_null()) return literal(TypeId::float64, {});
  const ExprPtr& source = site.args[1];
  const Type& type = source->type;
  for (const auto& [spellings, function, unit] : kExtractions) {
    if (!is_listed(spellings, field.text())) continue;
    if (!type.is_ansi_interval() && !type.is(TypeId::interval))
      return bind_other(site, std::string(function), {source});
    if (!unit || (type.is_ansi_interval() && (*unit < type.first_unit() || *unit > type.last_unit()))) break;
    const Type result = unit == IntervalUnit::second                              ? Type::decimal(8, 6)
                        : unit == IntervalUnit::year || unit == IntervalUnit::day ? TypeId::int32
                                                                                  : TypeId::int8;
    const ExprPtr part = make_call("interval_part", unit == IntervalUnit::second ? result : TypeId::int64,
                                   {source, integer_literal(static_cast<int>(*unit))});
    return cast_to(part, result);
  }
  fail("INVALID_EXTRACT_FIELD", fmt::format("{} has no field `{}`", type.sql(), field.text()));
}

/// Seconds come as microseconds.
int64_t interval_part(Interval value, int32_t unit) {
  switch (static_cast<IntervalUnit>(unit)) {
    case IntervalUnit::year:
      return value.months / 12;
    case IntervalUnit::month:
      return value.months % 12;
    case IntervalUnit::day:
      return value.days + value.microseconds / kMicrosPerDay;
    case IntervalUnit::hour:
      return value.microseconds / kMicrosPerHour % 24;
    case IntervalUnit::minute:
      return value.microseconds / kMicrosPerMinute % 60;
    default:
      return value.microseconds % kMicrosPerMinute;
  }
}

Kernel interval_part_kernel(const Expr& call, const Environment& /*environment*/) {
  if (call.args[0]->type.is(TypeId::year_month))
    return row_kernel<int32_t, int32_t>(
        call.type, [](int32_t months, int32_t unit) { return interval_part({months, 0, 0}, unit); });
  if (call.args[0]->type.is(TypeId::day_time))
    return row_kernel<int64_t, int32_t>(
        call.type, [](int64_t micros, int32_t unit) { return interval_part({0, 0, micros}, unit); });
  return row_kernel<Interval, int32_t>(call.type, interval_part);
}

/// What trunc() and date_trunc() round down to. All is zero if the name is unknown.
struct Truncation {
  explicit Truncation(std::string_view name)
      : months(is_listed(" year yyyy yy ", name)   ? 12
               : same_name(name, "quarter")        ? 3
               : is_listed(" month mon mm ", name) ? 1
                                                   : 0),
        is_week(same_name(name, "week")) {
    constexpr auto kLengths = std::to_array<std::pair<std::string_view, int64_t>>({{" day dd ", kMicrosPerDay},
                                                                                   {" hour ", kMicrosPerHour},
                                                                                   {" minute ", kMicrosPerMinute},
                                                                                   {" second ", kMicrosPerSecond},
                                                                                   {" millisecond ", 1000},
                                                                                   {" microsecond ", 1}});
    for (const auto& [spellings, length] : kLengths)
      if (is_listed(spellings, name)) micros = length;
  }

  [[nodiscard]] std::optional<int32_t> of_date(int32_t days) const {
    if (is_week) return static_cast<int32_t>(int64_t{days} - weekday_of(days));
    if (months == 0) return {};
    const CivilDate date = civil_date(days);
    return static_cast<int32_t>(days_of({date.year, date.month - (date.month - 1) % months, 1}));
  }

  [[nodiscard]] std::optional<int64_t> of_timestamp(int64_t instant, const TimeZone& zone) const {
    const WallTime time = zone.wall(instant);
    if (micros != 0) return zone.instant({time.days, time.micros - time.micros % micros}, zone.offset_at(instant));
    const auto days = of_date(static_cast<int32_t>(time.days));
    return days ? std::optional(zone.from_date(*days)) : std::nullopt;
  }

  int months;
  bool is_week;
  int64_t micros = 0;
};

}  // namespace

void add_date_part_functions(Functions& functions) {
  const auto of_date = [&functions](std::string_view usage, std::string_view summary, auto body,
                                    TypeId result = TypeId::int32) {
    define(functions, {.usage = usage,
                       .summary = summary,
                       .parameters = {TypeId::date},
                       .result = result,
                       .kernel = each_row<int32_t>(body)});
  };
  of_date("year(date)", "The year.", [](int32_t days) { return civil_date(days).year; });
  of_date("quarter(date)", "The quarter, from 1 to 4.", [](int32_t days) { return (civil_date(days).month + 2) / 3; });
  of_date("month(date)", "The month, from 1 to 12.", [](int32_t days) { return civil_date(days).month; });
  of_date("day(date)", "The day of the month.", [](int32_t days) { return civil_date(days).day; });
  functions.back().aliases = {"dayofmonth"};
  of_date("dayofyear(date)", "The day of the year, from 1.", day_of_year);
  of_date("dayofweek(date)", "1 for Sunday, up to 7 for Saturday.",
          [](int64_t days) { return weekday_of(days + 1) + 1; });
  of_date("weekday(date)", "0 for Monday, up to 6 for Sunday.", [](int32_t days) { return weekday_of(days); });
  of_date("iso_weekday", {}, [](int32_t days) { return weekday_of(days) + 1; });
  of_date("weekofyear(date)", "The ISO 8601 week.",
          [](int32_t days) { return (day_of_year(thursday_of_week(days)) + 6) / 7; });
  of_date("year_of_week", {}, [](int32_t days) { return civil_date(thursday_of_week(days)).year; });
  of_date(
      "dayname(date)", "The weekday, as `Mon`.",
      [](int32_t days) { return weekday_name(weekday_of(days)).substr(0, 3); }, TypeId::string);
  of_date(
      "monthname(date)", "The month, as `Jan`.",
      [](int32_t days) { return month_name(civil_date(days).month).substr(0, 3); }, TypeId::string);

  const auto of_time = [&functions](std::string_view usage, std::string_view summary, auto body,
                                    const Type& result = TypeId::int32) {
    define(functions, {.usage = usage,
                       .summary = summary,
                       .parameters = {{}},
                       .result = result,
                       .prepare = takes_any_timestamp,
                       .kernel = each_row_in_zone<int64_t>(
                           [body](const TimeZone& zone, int64_t instant) { return body(zone.wall(instant).micros); })});
  };
  of_time("hour(timestamp)", "The hour, from 0 to 23.",
          [](int64_t micros) { return static_cast<int32_t>(micros / kMicrosPerHour); });
  of_time("minute(timestamp)", "The minute.",
          [](int64_t micros) { return static_cast<int32_t>(micros / kMicrosPerMinute % 60); });
  of_time("second(timestamp)", "The whole second.",
          [](int64_t micros) { return static_cast<int32_t>(micros / kMicrosPerSecond % 60); });
  of_time("second_with_fraction", {}, [](int64_t micros) { return micros % kMicrosPerMinute; }, Type::decimal(8, 6));

  functions.push_back(
      rewritten("extract(field FROM source)",
                "A field of a date, timestamp or interval: YEAR, YEAROFWEEK, QUARTER, MONTH, WEEK, DAY, "
                "DOW, DOW_ISO, DOY, HOUR, MINUTE or SECOND.",
                2, 2, bind_extract));
  functions.push_back(rewritten("date_part(field, source)", "As `extract`, with the field as a string.", 2, 2,
                                bind_extract, {"datepart"}));
  define(functions, {.usage = "interval_part", .parameters = {{}, {}}, .kernel = interval_part_kernel});

  define(functions, {.usage = "trunc(date, unit)",
                     .summary = "The first day of its YEAR, QUARTER, MONTH or WEEK.",
                     .parameters = {TypeId::date, TypeId::string},
                     .outcome = Outcome::value_or_null,
                     .kernel = each_row<int32_t, std::string_view>(
                         [last = LastCompiled<Truncation>()](int32_t days, std::string_view unit) mutable {
                           return last(unit).of_date(days);
                         })});
  define(
      functions,
      {.usage = "date_trunc(unit, timestamp)",
       .summary = "The start of its YEAR, QUARTER, MONTH, WEEK, DAY, HOUR, MINUTE, SECOND or MILLISECOND.",
       .parameters = {TypeId::string, TypeId::timestamp},
       .result = TypeId::timestamp,
       .outcome = Outcome::value_or_error,
       .kernel = each_row_in_zone<std::string_view, int64_t>(
           [last = LastCompiled<Truncation>()](const TimeZone& zone, std::string_view unit, int64_t instant) mutable {
             return last(unit).of_timestamp(instant, zone);
           })});
}

}  // namespace sluice::sql
