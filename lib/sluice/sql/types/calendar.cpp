#include "sluice/sql/types/calendar.hpp"

#include <algorithm>
#include <utility>

#include "sluice/sql/types/error.hpp"
#include "sluice/sql/types/value.hpp"

namespace sluice::sql {

static_assert(days_of({1970, 1, 1}) == 0 && days_of({2000, 3, 1}) == 11'017);
static_assert(civil_date(11'016).day == 29 && civil_date(-2'147'483'648).year == -5'877'641);

std::optional<std::int32_t> try_days_of(CivilDate date) {
  if (date.month < 1 || date.month > 12 || date.day < 1 || date.day > days_in_month(date.year, date.month)) return {};
  const std::int64_t days = days_of(date);
  if (!std::in_range<std::int32_t>(days)) return {};
  return static_cast<std::int32_t>(days);
}

std::optional<std::int64_t> try_micros_of(WallTime time, std::int32_t offset_seconds) {
  const Int128 micros = Int128{time.days} * kMicrosPerDay + time.micros - Int128{offset_seconds} * kMicrosPerSecond;
  if (micros != static_cast<std::int64_t>(micros)) return {};
  return static_cast<std::int64_t>(micros);
}

std::int64_t add_months(std::int64_t days, std::int32_t months) {
  const CivilDate date = civil_date(days);
  const std::int64_t total = std::int64_t{date.year} * 12 + date.month - 1 + months;
  const auto year = static_cast<std::int32_t>(floor_div(total, 12));
  const auto month = static_cast<int>(floor_mod(total, 12)) + 1;
  return days_of({year, month, std::min(date.day, days_in_month(year, month))});
}

std::int64_t micros_of(WallTime time) {
  const std::optional<std::int64_t> micros = try_micros_of(time);
  if (!micros) fail_time_overflow();
  return *micros;
}

std::int32_t checked_date(std::int64_t days) {
  if (!std::in_range<std::int32_t>(days)) fail_time_overflow();
  return static_cast<std::int32_t>(days);
}

void fail_time_overflow() { fail("ARITHMETIC_OVERFLOW", "the date, timestamp or interval is beyond its type's range"); }

}  // namespace sluice::sql
