// Dates, timestamps and intervals from their fields, and from the clock.
#include <fmt/format.h>

#include "sluice/sql/functions/temporal.hpp"
#include "sluice/sql/types/number_text.hpp"
#include "sluice/sql/types/temporal_text.hpp"

namespace sluice::sql {
namespace {

using std::int32_t;
using std::int64_t;

[[noreturn]] void fail_fields(const std::string& message) {
  fail("DATETIME_FIELD_OUT_OF_BOUNDS.WITH_SUGGESTION", message);
}

int32_t make_date(int32_t year, int32_t month, int32_t day) {
  const auto days = try_days_of({year, month, day});
  if (!days) fail_fields(fmt::format("there is no date with year {}, month {} and day {}", year, month, day));
  return *days;
}

int64_t make_wall_time(int32_t year, int32_t month, int32_t day, int32_t hour, int32_t minute, int64_t micros) {
  if (micros > kMicrosPerMinute && micros < kMicrosPerMinute + kMicrosPerSecond)
    fail("INVALID_FRACTION_OF_SECOND", "second 60 stands for the next minute, and can have no fraction");
  if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || micros < 0 || micros > kMicrosPerMinute)
    fail_fields(fmt::format("there is no time with hour {}, minute {} and second {}", hour, minute,
                            floor_div(micros, kMicrosPerSecond)));
  return micros_of({make_date(year, month, day), hour * kMicrosPerHour + minute * kMicrosPerMinute + micros});
}

/// Sluice has no TIME type, but a TIME literal may follow a date here. It is bound as the interval since midnight.
ExprPtr bind_time_literal(CallSite& site) {
  coerce_argument(site, 0, TypeId::string);
  const Value given = constant_argument(site, 0);
  const std::string_view text = given.is_null() ? "" : trim_blanks(given.text());
  const auto micros =
      parse_timestamp_ntz(fmt::format("1970-01-01T{}", text.substr(text.starts_with('T') ? 1 : 0)), false);
  if (!micros || !text.contains(':')) fail("INVALID_TYPED_LITERAL", fmt::format("'{}' is not a valid TIME", text));
  return make_call("time_literal", TypeId::day_time, {literal(TypeId::day_time, Value::of_integer(*micros))});
}

ExprPtr bind_date_and_time(CallSite& site) {
  const Exprs& args = site.args;
  if (!args[0]->type.is(TypeId::date) && !args[0]->type.is(TypeId::null)) fail_argument_type(site, 0, "DATE");
  ExprPtr midnight = cast_to(args[0], TypeId::timestamp_ntz);
  if (args.size() == 1) return midnight;
  if (args[1]->is_call("time_literal")) return bind_other(site, "+", {midnight, args[1]->args[0]});
  if (!args[1]->type.is(TypeId::null)) fail_argument_type(site, 1, "TIME");
  return literal(TypeId::timestamp_ntz, {});
}

ExprPtr bind_make_timestamp(CallSite& site) {
  const std::size_t count = site.args.size();
  const bool is_ntz = site.name.ends_with("_ntz");
  const bool has_zone = count == 3 || count == 7;
  if (count == 4 || count == 5 || (is_ntz && has_zone) || (count == 1 && !site.name.ends_with("timestamp")))
    fail("WRONG_NUM_ARGS.WITHOUT_SUGGESTION",
         fmt::format("`{}` takes a date and a time, or six fields, and was given {} argument(s)", site.name, count));
  ExprPtr wall = count <= 3 ? bind_date_and_time(site)
                            : bind_other(site, is_try(site.name) ? "try_wall_time" : "wall_time",
                                         {site.args.begin(), site.args.begin() + 6});
  if (is_ntz) return wall;
  return bind_other(site, "instant_in_zone",
                    {wall, has_zone ? site.args.back() : string_literal(site.environment.time_zone)});
}

Int128 time_micros(int32_t hours, int32_t minutes, int64_t micros) {
  return Int128{hours} * kMicrosPerHour + Int128{minutes} * kMicrosPerMinute + micros;
}

void add_clock_functions(Functions& functions) {
  const auto now_as = [](TypeId type) {
    return [type](CallSite& site) {
      return cast_to(make_call("query_time", TypeId::timestamp, {}, false, Value::of_integer(site.environment.now)),
                     type);
    };
  };
  const auto constant = [](const Expr& call, const Compiler& compiler) {
    return compiler.compile(literal(call.type, call.value));
  };
  // The time is no literal, so that a stream can find it. There it is that of each batch, and so no constant.
  functions.push_back({.name = "query_time", .compile = constant, .infallible = true});
  functions.push_back({.name = "batch_time", .compile = constant, .deterministic = false, .infallible = true});
  functions.push_back(
      rewritten("current_timestamp()", "When the query started.", 0, 0, now_as(TypeId::timestamp), {"now"}));
  functions.push_back(
      rewritten("current_date()", "The date on which the query started.", 0, 0, now_as(TypeId::date), {"curdate"}));
  functions.push_back(rewritten("localtimestamp()", "When the query started, as a TIMESTAMP_NTZ.", 0, 0,
                                now_as(TypeId::timestamp_ntz)));
  functions.push_back(rewritten("current_timezone()", "The session's time zone.", 0, 0,
                                [](CallSite& site) { return string_literal(site.environment.time_zone); }));
}

}  // namespace

void add_date_making_functions(Functions& functions) {
  add_clock_functions(functions);
  const Type number = TypeId::int32;
  const Value zero = Value::of_integer(0);
  define(functions, {.usage = "make_date(year, month, day)",
                     .summary = "A date from its fields.",
                     .parameters = {number, number, number},
                     .result = TypeId::date,
                     .outcome = Outcome::value_or_error,
                     .kernel = each_row<int32_t, int32_t, int32_t>(make_date)});
  define(functions, {.usage = "wall_time",
                     .parameters = {number, number, number, number, number, Type::decimal(16, 6)},
                     .result = TypeId::timestamp_ntz,
                     .outcome = Outcome::value_or_tried,
                     .kernel = each_row<int32_t, int32_t, int32_t, int32_t, int32_t, int64_t>(make_wall_time)});
  functions.push_back({.name = "time_literal",
                       .least_args = 1,
                       .most_args = 1,
                       .bind = bind_time_literal,
                       .compile = [](const Expr&, const Compiler&) -> Evaluator { refuse("the type TIME"); }});
  functions.push_back(rewritten("make_timestamp_ntz(year, month, day, hour, minute, second)",
                                "A TIMESTAMP_NTZ from its fields.", 1, 7, bind_make_timestamp));
  functions.push_back(rewritten("try_make_timestamp_ntz(year, month, day, hour, minute, second)",
                                "As `make_timestamp_ntz`, with null instead of an error.", 1, 7, bind_make_timestamp));
  functions.push_back(rewritten("make_timestamp(year, month, day, hour, minute, second[, zone])",
                                "A timestamp from its fields, or from a date and any TIME literal.", 1, 7,
                                bind_make_timestamp, {"make_timestamp_ltz"}));
  functions.push_back(rewritten("try_make_timestamp(year, month, day, hour, minute, second[, zone])",
                                "As `make_timestamp`, with null instead of an error.", 1, 7, bind_make_timestamp,
                                {"try_make_timestamp_ltz"}));
  define(functions, {.usage = "make_interval([years, months, weeks, days, hours, minutes, seconds])",
                     .summary = "A calendar interval from as many of its fields as are given.",
                     .parameters = {number, number, number, number, number, number, Type::decimal(18, 6)},
                     .defaults = std::vector(7, zero),
                     .result = TypeId::interval,
                     .outcome = Outcome::value_or_tried,
                     .kernel = each_row<int32_t, int32_t, int32_t, int32_t, int32_t, int32_t, int64_t>(
                         [](int64_t years, int32_t months, int64_t weeks, int32_t days, int32_t hours, int32_t minutes,
                            int64_t micros) {
                           return Interval{narrowed<int32_t>(years * 12 + months), narrowed<int32_t>(weeks * 7 + days),
                                           narrowed<int64_t>(time_micros(hours, minutes, micros))};
                         })});
  define(functions, {.usage = "make_ym_interval([years, months])",
                     .summary = "An INTERVAL YEAR TO MONTH from its fields.",
                     .parameters = {number, number},
                     .defaults = std::vector(2, zero),
                     .result = TypeId::year_month,
                     .outcome = Outcome::value_or_error,
                     .kernel = each_row<int32_t, int32_t>([](int64_t years, int32_t months) {
                       return narrowed<int32_t>(years * 12 + months, kIntervalOverflow);
                     })});
  define(functions, {.usage = "make_dt_interval([days, hours, minutes, seconds])",
                     .summary = "An INTERVAL DAY TO SECOND from its fields.",
                     .parameters = {number, number, number, Type::decimal(18, 6)},
                     .defaults = std::vector(4, zero),
                     .result = TypeId::day_time,
                     .outcome = Outcome::value_or_error,
                     .kernel = each_row<int32_t, int32_t, int32_t, int64_t>(
                         [](Int128 days, int32_t hours, int32_t minutes, int64_t micros) {
                           return narrowed<int64_t>(days * kMicrosPerDay + time_micros(hours, minutes, micros),
                                                    kIntervalOverflow);
                         })});
}

}  // namespace sluice::sql
