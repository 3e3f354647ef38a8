// Time zones, by Spark's spellings of their ids.
#pragma once
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "sluice/sql/types/calendar.hpp"

namespace sluice::sql {

/// It remembers the stretch of time that it last saw, so each thread needs its own copy. Copies are cheap.
class TimeZone {
 public:
  /// UTC.
  TimeZone() = default;
  /// A region ("Europe/Paris"), one of Java's short ids ("PST"), "Z", or an offset ("+1", "-08:00", "GMT+0530").
  /// Throws INVALID_TIMEZONE.
  explicit TimeZone(std::string_view id);
  [[nodiscard]] static std::optional<TimeZone> find(std::string_view id);
  [[nodiscard]] static TimeZone fixed(std::int32_t offset_seconds);

  [[nodiscard]] bool is_fixed() const { return region_ == nullptr; }
  [[nodiscard]] bool is_utc() const { return is_fixed() && offset_ == 0; }
  /// As Java normalises it.
  [[nodiscard]] std::string id() const;
  /// As "PDT".
  [[nodiscard]] std::string abbreviation(std::int64_t instant) const;

  /// Seconds ahead of UTC. Instants are microseconds since 1970 in UTC.
  [[nodiscard]] std::int32_t offset_at(std::int64_t instant) const {
    if (instant < first_ || instant > last_) [[unlikely]]
      look_up(instant);
    return offset_;
  }
  [[nodiscard]] WallTime wall(std::int64_t instant) const { return wall_time(instant, offset_at(instant)); }
  /// A time that the clocks skipped is moved on by the gap. Of one that they showed twice it is the earlier, unless
  /// the later has `preferred_offset`. Nothing if a timestamp cannot hold it.
  [[nodiscard]] std::optional<std::int64_t> try_instant(WallTime time,
                                                        std::optional<std::int32_t> preferred_offset = {}) const;

  // These throw ARITHMETIC_OVERFLOW.
  [[nodiscard]] std::int64_t instant(WallTime time, std::optional<std::int32_t> preferred_offset = {}) const;
  /// The casts between TIMESTAMP, TIMESTAMP_NTZ and DATE.
  [[nodiscard]] std::int64_t to_ntz(std::int64_t instant) const { return micros_of(wall(instant)); }
  [[nodiscard]] std::int64_t from_ntz(std::int64_t micros) const { return instant(wall_time(micros)); }
  [[nodiscard]] std::int32_t to_date(std::int64_t instant) const {
    return static_cast<std::int32_t>(wall(instant).days);
  }
  [[nodiscard]] std::int64_t from_date(std::int32_t days) const { return instant({days, 0}); }

 private:
  void look_up(std::int64_t instant) const;

  const void* region_ = nullptr;  // a std::chrono::time_zone, whose header is slow to compile
  std::string name_;
  mutable std::int64_t first_ = std::numeric_limits<std::int64_t>::min();
  mutable std::int64_t last_ = std::numeric_limits<std::int64_t>::max();
  mutable std::int32_t offset_ = 0;
};

}  // namespace sluice::sql
