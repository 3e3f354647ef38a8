// The three kinds of interval as text, the way that CAST and literals read and write them.
#pragma once
#include <span>

#include "sluice/sql/types/temporal_text.hpp"

namespace sluice::sql {

/// By its name, singular or plural, in any case. Weeks, milliseconds and microseconds are not among them.
[[nodiscard]] std::optional<IntervalUnit> find_interval_unit(std::string_view name);
/// Months for a year or a month, and otherwise microseconds.
[[nodiscard]] std::int64_t length_of(IntervalUnit unit);
/// Drops what is finer than the type's last unit, as a cast between interval types does.
[[nodiscard]] std::int64_t truncate_interval(std::int64_t value, const Type& type);

/// CAST to a year-month or day-time `type`, from as "1-2" or "INTERVAL -'1 02:03' DAY TO MINUTE". Gives months or
/// microseconds. Throws SqlError with Spark's class.
[[nodiscard]] std::int64_t parse_ansi_interval(std::string_view text, const Type& type);
/// CAST to a calendar interval, from as "[interval] 1 year -2 days 1.5 seconds". Nothing if it is not valid.
[[nodiscard]] std::optional<Interval> parse_interval(std::string_view text);

// These append to `out`.
/// "INTERVAL '1 02:03' DAY TO MINUTE", of months or microseconds.
void format_ansi_interval(std::string& out, std::int64_t value, const Type& type);
/// "1 years 2 days 1.5 seconds"
void format_interval(std::string& out, Interval value);

// Literals. They throw SqlError with Spark's class.

struct IntervalPart {
  std::string amount;  ///< a number or the content of a string, with any sign that stood before it
  std::string unit;    ///< as it was written
};

/// INTERVAL 1 DAY '-2' HOURS
[[nodiscard]] TypedValue interval_literal(std::span<const IntervalPart> parts);
/// INTERVAL [-]'1 02:03' DAY TO MINUTE
[[nodiscard]] TypedValue interval_literal(std::string_view text, bool negated, std::string_view first_unit,
                                          std::string_view last_unit);
/// INTERVAL '1 day 2 hours'
[[nodiscard]] TypedValue interval_literal(std::string_view text);

}  // namespace sluice::sql
