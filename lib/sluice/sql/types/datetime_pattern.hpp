// Spark's datetime patterns, such as "yyyy-MM-dd'T'HH:mm:ss[.SSS][XXX]", which are Java's with some left out.
#pragma once
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sluice/sql/types/time_zone.hpp"

namespace sluice::sql {

/// Compiled once. Threads may share one. Names are those of the US locale.
class DatetimePattern {
 public:
  enum class Use : std::uint8_t { formatting, parsing };

  /// Throws SqlError with Spark's class if Spark does not take the pattern for that use.
  DatetimePattern(std::string_view pattern, Use use);

  // These append to `out`. Without a zone, an optional section that shows one is left out, and any other throws.
  void format_timestamp(std::string& out, std::int64_t instant, const TimeZone& zone) const;
  void format_wall(std::string& out, WallTime time) const;
  void format_date(std::string& out, std::int32_t days) const { format_wall(out, {days, 0}); }

  // These return nothing unless the whole text matches, and names a time that exists.
  /// `zone` serves if the text names none.
  [[nodiscard]] std::optional<std::int64_t> parse_timestamp(std::string_view text, const TimeZone& zone) const;
  /// A zone in the text is ignored if it is allowed.
  [[nodiscard]] std::optional<std::int64_t> parse_timestamp_ntz(std::string_view text, bool allow_zone = true) const;
  [[nodiscard]] std::optional<std::int32_t> parse_date(std::string_view text) const;

  /// A run of one letter; or `text` itself if the letter is 0; or, for '[', the start of an optional section.
  struct Element {
    char letter = 0;
    std::size_t count = 0;  ///< of the letter, or of the elements that follow in the section
    std::string text = {};
    std::size_t least_digits = 0;  ///< 0 unless it is a number
    std::size_t most_digits = 0;
    std::size_t reserved_digits = 0;  ///< for the numbers of fixed width that follow at once
  };

 private:
  std::vector<Element> elements_;
};

/// As "January", from 1.
[[nodiscard]] std::string_view month_name(int month);
/// As "Monday", from 0.
[[nodiscard]] std::string_view weekday_name(int weekday);
/// As "AD" or "Anno Domini".
[[nodiscard]] std::string_view era_name(bool is_current, bool in_full);

/// A zone that patterns can name in words.
struct ZoneName {
  std::string_view abbreviation;
  std::string_view name;
  std::string_view id;
};
[[nodiscard]] std::span<const ZoneName> zone_names();

}  // namespace sluice::sql
