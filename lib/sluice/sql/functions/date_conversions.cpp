// Dates and timestamps to and from text, counts since 1970, and other time zones.
#include <fmt/format.h>

#include <cmath>

#include "sluice/sql/functions/temporal.hpp"
#include "sluice/sql/types/datetime_pattern.hpp"
#include "sluice/sql/types/decimal.hpp"

namespace sluice::sql {
namespace {

using std::int32_t;
using std::int64_t;
using std::string_view;

ExprPtr pattern_or_default(const CallSite& site) {
  return site.args.size() > 1 ? site.args[1] : string_literal("yyyy-MM-dd HH:mm:ss");
}

Kernel parsing_kernel(const Expr& call, const Environment& environment) {
  return row_kernel<string_view, string_view>(
      call.type, [compiled = LastCompiled<DatetimePattern>(), zone = TimeZone(environment.time_zone),
                  is_ntz = call.type.is(TypeId::timestamp_ntz),
                  tries = call.value.boolean()](string_view text, string_view pattern) mutable {
        const DatetimePattern& parser = compiled(pattern, DatetimePattern::Use::parsing);
        const auto micros = is_ntz ? parser.parse_timestamp_ntz(text) : parser.parse_timestamp(text, zone);
        if (!micros && !tries)
          fail("CANNOT_PARSE_TIMESTAMP",
               fmt::format("'{}' is no time of the pattern '{}'; try_to_timestamp() gives null for that", text,
                           pattern));
        return micros;
      });
}

/// The first argument as a timestamp of `type`. Only text is read by the pattern.
ExprPtr parsed(CallSite& site, const Type& type) {
  const Type given = site.args[0]->type;
  if (given.is(TypeId::date) || given.is_timestamp()) return cast_to(site.args[0], type);
  if (given.is_numeric()) fail_argument_type(site, 0, "STRING, DATE or TIMESTAMP");
  site.args = {site.args[0], pattern_or_default(site)};
  coerce_argument(site, 0, TypeId::string);
  coerce_argument(site, 1, TypeId::string);
  return make_call("parse_timestamp", type, site.args, true, Value::of_integer(is_try(site.name) ? 1 : 0));
}

Binding converts_to(TypeId type) {
  return [type](CallSite& site) {
    const Type given = site.args[0]->type;
    if (!given.is(TypeId::date) && !given.is_timestamp() && !(given.is_numeric() && type == TypeId::timestamp))
      coerce_argument(site, 0, TypeId::string);
    if (site.args.size() == 1) return cast_to(site.args[0], type, is_try(site.name));
    return cast_to(parsed(site, type == TypeId::date ? TypeId::timestamp : type), type);
  };
}

ExprPtr bind_unix_timestamp(CallSite& site) {
  if (site.args.empty()) site.args = {bind_other(site, "now", {})};
  const Type given = site.args[0]->type;
  if (!given.is(TypeId::string) && !given.is(TypeId::date) && !given.is_timestamp() && !given.is(TypeId::null))
    fail_argument_type(site, 0, "STRING, DATE or TIMESTAMP");
  return make_call("whole_seconds", TypeId::int64,
                   {given.is_timestamp() ? site.args[0] : parsed(site, TypeId::timestamp)});
}

void add_text_conversions(Functions& functions) {
  functions.push_back({.name = "parse_timestamp",
                       .compile =
                           [](const Expr& call, const Compiler& compiler) {
                             return compiler.apply(call, parsing_kernel(call, compiler.environment()));
                           },
                       .strict = true});
  const auto add = [&functions](string_view usage, string_view summary, TypeId type) {
    functions.push_back(rewritten(usage, summary, 1, 2, converts_to(type)));
  };
  add("to_date(text[, pattern])", "Reads a date by a datetime pattern, or as CAST does.", TypeId::date);
  add("try_to_date(text[, pattern])", "As `to_date`, with null for text that does not match.", TypeId::date);
  add("to_timestamp(text[, pattern])", "Reads a timestamp by a datetime pattern, or as CAST does.", TypeId::timestamp);
  functions.back().aliases = {"to_timestamp_ltz"};
  add("try_to_timestamp(text[, pattern])", "As `to_timestamp`, with null for text that does not match.",
      TypeId::timestamp);
  add("to_timestamp_ntz(text[, pattern])", "As `to_timestamp`, for a TIMESTAMP_NTZ.", TypeId::timestamp_ntz);
  functions.push_back(rewritten("unix_timestamp([time[, pattern]])", "The seconds from 1970 to a time, or to now.", 0,
                                2, bind_unix_timestamp));
  functions.push_back(
      rewritten("to_unix_timestamp(time[, pattern])", "The seconds from 1970 to a time.", 1, 2, bind_unix_timestamp));
  define(functions, {.usage = "date_format(timestamp, pattern)",
                     .summary = "Writes a timestamp by a datetime pattern.",
                     .parameters = {TypeId::timestamp, TypeId::string},
                     .result = TypeId::string,
                     .outcome = Outcome::value_or_error,
                     .kernel = each_row_in_zone<int64_t, string_view>(
                         [compiled = LastCompiled<DatetimePattern>(), out = std::string()](
                             const TimeZone& zone, int64_t instant, string_view pattern) mutable {
                           out.clear();
                           compiled(pattern, DatetimePattern::Use::formatting).format_timestamp(out, instant, zone);
                           return string_view(out);
                         })});
  functions.push_back(rewritten(
      "from_unixtime(seconds[, pattern])", "Writes the time that many seconds after 1970.", 1, 2, [](CallSite& site) {
        coerce_argument(site, 0, TypeId::int64);
        return bind_other(site, "date_format",
                          {bind_other(site, "timestamp_seconds", {site.args[0]}), pattern_or_default(site)});
      }));
}

/// The same bits, under the call's type.
Kernel relabelling(const Expr& call, const Environment& /*environment*/) {
  return [type = call.type](Arguments args, std::size_t) {
    NewVector out = alias(args[0]);
    out->type = type;
    return out;
  };
}

/// A `prepare` that allows no coercion, except of a null.
Binding takes_only(TypeId type) {
  return [type](CallSite& site) -> ExprPtr {
    if (type == TypeId::int64)
      require_integer(site, 0, type);
    else if (!site.args[0]->type.is(type) && !site.args[0]->type.is(TypeId::null))
      fail_argument_type(site, 0, Type(type).sql());
    return nullptr;
  };
}

ExprPtr takes_seconds(CallSite& site) {
  const Type given = site.args[0]->type;
  if (!given.is_numeric() && !given.is(TypeId::null)) fail_argument_type(site, 0, "NUMERIC");
  site.args[0] = cast_to(site.args[0], given.is_float()
                                           ? TypeId::float64
                                           : Type::decimal(kMostDigits, given.is(TypeId::decimal) ? given.scale() : 0));
  return nullptr;
}

Kernel seconds_kernel(const Expr& call, const Environment& /*environment*/) {
  if (call.args[0]->type.is_float())
    return row_kernel<double>(call.type, [](double seconds) -> std::optional<int64_t> {
      if (!std::isfinite(seconds)) return {};
      const auto micros = static_cast<Int128>(std::clamp(seconds * kMicrosPerSecond, -1e19, 1e19));
      return static_cast<int64_t>(
          std::clamp<Int128>(micros, std::numeric_limits<int64_t>::min(), std::numeric_limits<int64_t>::max()));
    });
  return row_kernel<Int128>(call.type, [scale = call.args[0]->type.scale()](Int128 unscaled) {
    if (scale <= 6) return narrowed<int64_t>(narrowed<int64_t>(unscaled) * power_of_ten(6 - scale));
    if (unscaled % power_of_ten(scale - 6) != 0)
      fail("ARITHMETIC_OVERFLOW", "a timestamp has nothing finer than microseconds");
    return narrowed<int64_t>(unscaled / power_of_ten(scale - 6));
  });
}

void add_count_conversions(Functions& functions) {
  const auto add = [&functions](string_view usage, string_view summary, TypeId from, TypeId to, KernelMaker kernel,
                                Outcome outcome = Outcome::value) {
    define(functions, {.usage = usage,
                       .summary = summary,
                       .parameters = {from},
                       .result = to,
                       .outcome = outcome,
                       .prepare = takes_only(from),
                       .kernel = std::move(kernel)});
  };
  add("unix_date(date)", "The days since 1970.", TypeId::date, TypeId::int32, relabelling);
  add("unix_seconds(timestamp)", "The whole seconds since 1970.", TypeId::timestamp, TypeId::int64,
      each_row<int64_t>([](int64_t micros) { return floor_div(micros, kMicrosPerSecond); }));
  add("unix_millis(timestamp)", "The whole milliseconds since 1970.", TypeId::timestamp, TypeId::int64,
      each_row<int64_t>([](int64_t micros) { return floor_div(micros, 1000); }));
  add("unix_micros(timestamp)", "The microseconds since 1970.", TypeId::timestamp, TypeId::int64, relabelling);
  add("timestamp_micros(count)", "The time that many microseconds after 1970.", TypeId::int64, TypeId::timestamp,
      relabelling);
  add("timestamp_millis(count)", "The time that many milliseconds after 1970.", TypeId::int64, TypeId::timestamp,
      each_row<int64_t>([](Int128 millis) { return narrowed<int64_t>(millis * 1000); }), Outcome::value_or_error);
  // Unlike unix_seconds(), unix_timestamp() rounds towards 1970.
  define(functions, {.usage = "whole_seconds", .parameters = {{}}, .kernel = each_row<int64_t>([](int64_t micros) {
                                                                     return micros / kMicrosPerSecond;
                                                                   })});
  define(functions, {.usage = "timestamp_seconds(count)",
                     .summary = "The time that many seconds after 1970.",
                     .parameters = {{}},
                     .result = TypeId::timestamp,
                     .outcome = Outcome::value_or_error,
                     .prepare = takes_seconds,
                     .kernel = seconds_kernel});
  define(functions, {.usage = "date_from_unix_date(days)",
                     .summary = "The date that many days after 1970.",
                     .parameters = {TypeId::int32},
                     .result = TypeId::date,
                     .kernel = relabelling});
}

void add_zone_conversions(Functions& functions) {
  const KernelMaker to_wall = each_row<int64_t, string_view>(
      [zone = LastCompiled<TimeZone>()](int64_t micros, string_view id) mutable { return zone(id).to_ntz(micros); });
  const KernelMaker to_instant = each_row<int64_t, string_view>(
      [zone = LastCompiled<TimeZone>()](int64_t micros, string_view id) mutable { return zone(id).from_ntz(micros); });
  const auto add = [&functions](string_view usage, string_view summary, TypeId from, TypeId to,
                                const KernelMaker& kernel) {
    define(functions, {.usage = usage,
                       .summary = summary,
                       .parameters = {from, TypeId::string},
                       .result = to,
                       .outcome = Outcome::value_or_error,
                       .kernel = kernel});
  };
  add("from_utc_timestamp(timestamp, zone)", "Moves a timestamp on by the zone's offset.", TypeId::timestamp,
      TypeId::timestamp, to_wall);
  add("to_utc_timestamp(timestamp, zone)", "Moves a timestamp back by the zone's offset.", TypeId::timestamp,
      TypeId::timestamp, to_instant);
  add("instant_in_zone", {}, TypeId::timestamp_ntz, TypeId::timestamp, to_instant);
  add("wall_time_in_zone", {}, TypeId::timestamp, TypeId::timestamp_ntz, to_wall);
  functions.push_back(
      rewritten("convert_timezone([from, ]to, timestamp_ntz)",
                "What the clocks of one zone show when those of another show this.", 2, 3, [](CallSite& site) {
                  if (site.args.size() == 2)
                    site.args.insert(site.args.begin(), string_literal(site.environment.time_zone));
                  coerce_argument(site, 2, TypeId::timestamp_ntz);
                  return bind_other(site, "wall_time_in_zone",
                                    {bind_other(site, "instant_in_zone", {site.args[2], site.args[0]}), site.args[1]});
                }));
}

}  // namespace

void add_date_conversion_functions(Functions& functions) {
  add_text_conversions(functions);
  add_count_conversions(functions);
  add_zone_conversions(functions);
}

}  // namespace sluice::sql
