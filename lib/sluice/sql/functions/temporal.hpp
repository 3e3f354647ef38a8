// What the functions of dates, timestamps and intervals share.
#pragma once
#include "sluice/sql/functions/scalar.hpp"
#include "sluice/sql/types/time_zone.hpp"

namespace sluice::sql {

/// As each_row(), for a `body` that gets a zone before the arguments: UTC if the first is a TIMESTAMP_NTZ, and
/// otherwise the session's.
template <class... In, class Body>
[[nodiscard]] KernelMaker each_row_in_zone(Body body) {
  return [body](const Expr& call, const Environment& environment) {
    const TimeZone zone = call.args[0]->type.is(TypeId::timestamp_ntz) ? TimeZone() : TimeZone(environment.time_zone);
    return row_kernel<In...>(call.type, [body, zone](In... in) mutable -> decltype(auto) { return body(zone, in...); });
  };
}

/// A Scalar's `prepare` that lets the first argument be either kind of timestamp.
inline ExprPtr takes_any_timestamp(CallSite& site) {
  if (!site.args[0]->type.is_timestamp()) coerce_argument(site, 0, TypeId::timestamp);
  return nullptr;
}

/// Throws unless the argument is an integer no wider than `widest`, or null.
inline void require_integer(const CallSite& site, std::size_t index, TypeId widest) {
  const Type& type = site.args[index]->type;
  if (!type.is(TypeId::null) && !(type.is_integer() && type.id() <= widest))
    fail_argument_type(site, index, Type(widest).sql());
}

/// Months and days move the wall clock, and microseconds are time that passes. Throws ARITHMETIC_OVERFLOW.
[[nodiscard]] std::int64_t add_to_timestamp(std::int64_t instant, Interval interval, const TimeZone& zone);
/// Its whole days are days of the calendar.
[[nodiscard]] constexpr Interval day_time_interval(std::int64_t micros) {
  return {0, static_cast<std::int32_t>(micros / kMicrosPerDay), micros % kMicrosPerDay};
}

/// Throws `error_class` if T cannot hold the value.
template <class T>
[[nodiscard]] T narrowed(Int128 value, std::string_view error_class = "ARITHMETIC_OVERFLOW") {
  if (value != static_cast<T>(value)) fail(error_class, "the date, timestamp or interval is beyond its type's range");
  return static_cast<T>(value);
}

inline constexpr std::string_view kIntervalOverflow = "INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION";

}  // namespace sluice::sql
