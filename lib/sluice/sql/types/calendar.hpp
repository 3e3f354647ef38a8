// The proleptic Gregorian calendar, over the whole range of Spark's dates, which is wider than std::chrono's.
// Zones are in time_zone.hpp, text in temporal_text.hpp and interval_text.hpp, and patterns in datetime_pattern.hpp.
#pragma once
#include <cstdint>
#include <optional>

namespace sluice::sql {

inline constexpr std::int64_t kMicrosPerSecond = 1'000'000;
inline constexpr std::int64_t kMicrosPerMinute = 60 * kMicrosPerSecond;
inline constexpr std::int64_t kMicrosPerHour = 60 * kMicrosPerMinute;
inline constexpr std::int64_t kMicrosPerDay = 24 * kMicrosPerHour;

/// The divisor is positive.
[[nodiscard]] constexpr std::int64_t floor_div(std::int64_t value, std::int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}
[[nodiscard]] constexpr std::int64_t floor_mod(std::int64_t value, std::int64_t divisor) {
  return value % divisor + (value % divisor < 0 ? divisor : 0);
}

struct CivilDate {
  std::int32_t year = 1970;
  std::int32_t month = 1;
  std::int32_t day = 1;
};

/// A reading of a wall clock. Unlike a count of microseconds, it has room for any timestamp in any zone.
struct WallTime {
  std::int64_t days = 0;    ///< since 1970
  std::int64_t micros = 0;  ///< since midnight
};

namespace detail {
// Years start in March, so that the leap day comes last, and so many eras early that every count is positive.
inline constexpr std::int64_t kEarlyYears = std::int64_t{400} * 6'000'000;
inline constexpr std::int64_t kEarlyDays = kEarlyYears / 400 * 146'097 + 719'468;
}  // namespace detail

/// By Neri and Schneider's method, which has no branch and divides only by constants.
[[nodiscard]] constexpr CivilDate civil_date(std::int64_t days) {
  const std::uint64_t quarter_days = 4 * static_cast<std::uint64_t>(days + detail::kEarlyDays) + 3;
  const std::uint32_t in_century = static_cast<std::uint32_t>(quarter_days % 146'097) | 3U;
  const std::uint32_t in_year = in_century % 1461 / 4;
  const std::uint32_t month_and_day = 2141 * in_year + 197'913;
  const std::uint32_t next_year = in_year >= 306 ? 1 : 0;
  return {static_cast<std::int32_t>(quarter_days / 146'097 * 100 + in_century / 1461 + next_year - detail::kEarlyYears),
          static_cast<std::int32_t>((month_and_day >> 16U) - 12 * next_year),
          static_cast<std::int32_t>((month_and_day & 0xFFFFU) / 2141 + 1)};
}

/// The month must be from 1 to 12.
[[nodiscard]] constexpr std::int64_t days_of(CivilDate date) {
  const std::int64_t year = date.year + detail::kEarlyYears - (date.month <= 2 ? 1 : 0);
  const std::int64_t month = date.month + (date.month <= 2 ? 9 : -3);
  return year * 1461 / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + date.day - 1 - detail::kEarlyDays;
}

[[nodiscard]] constexpr int days_in_month(std::int32_t year, int month) {
  if (month != 2) return 30 + (month + month / 8) % 2;
  return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
}
/// 0 for Monday.
[[nodiscard]] constexpr int weekday_of(std::int64_t days) { return static_cast<int>(floor_mod(days + 3, 7)); }

/// Of a TIMESTAMP_NTZ, or of a TIMESTAMP with its zone's offset.
[[nodiscard]] constexpr WallTime wall_time(std::int64_t micros, std::int32_t offset_seconds = 0) {
  const std::int64_t shifted = floor_mod(micros, kMicrosPerDay) + offset_seconds * kMicrosPerSecond;
  return {floor_div(micros, kMicrosPerDay) + floor_div(shifted, kMicrosPerDay), floor_mod(shifted, kMicrosPerDay)};
}

/// Nothing if there is no such day, or a DATE cannot hold it.
[[nodiscard]] std::optional<std::int32_t> try_days_of(CivilDate date);
/// The inverse of wall_time(). Nothing if a timestamp cannot hold it.
[[nodiscard]] std::optional<std::int64_t> try_micros_of(WallTime time, std::int32_t offset_seconds = 0);
/// Keeps the day of the month, or as much of it as the new month has.
[[nodiscard]] std::int64_t add_months(std::int64_t days, std::int32_t months);

// These throw ARITHMETIC_OVERFLOW.
[[nodiscard]] std::int64_t micros_of(WallTime time);
[[nodiscard]] std::int32_t checked_date(std::int64_t days);
[[noreturn]] void fail_time_overflow();

}  // namespace sluice::sql
