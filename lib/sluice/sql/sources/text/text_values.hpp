// Numbers, dates and other single values as CSV and JSON spell them.
#pragma once
#include <optional>
#include <string>
#include <string_view>

#include "sluice/sql/columns/vector.hpp"
#include "sluice/sql/sources/options.hpp"
#include "sluice/sql/types/datetime_pattern.hpp"
#include "sluice/sql/types/environment.hpp"

namespace sluice::sql {

/// The options timeZone, dateFormat, timestampFormat and timestampNTZFormat.
struct TimeOptions {
  TimeOptions(const SourceOptions& options, const Environment& environment, DatetimePattern::Use use);

  TimeZone zone;
  std::optional<DatetimePattern> date;
  std::optional<DatetimePattern> timestamp;
  std::optional<DatetimePattern> timestamp_ntz;
};

enum class Spelling : std::uint8_t {
  usual,
  exact,  ///< as inference has it: nothing that the type would change, such as "007" for an int
  spark,  ///< as in Spark's functions: no blanks around an integer or a boolean, and commas in decimals
};

/// For one thread.
class ValueParser {
 public:
  ValueParser(const SourceOptions& options, const Environment& environment, Spelling spelling);

  /// Of a type that is not nested, a string or binary. Nothing if the text is no such value.
  [[nodiscard]] std::optional<Value> parse(std::string_view text, const Type& type) const;
  /// A text with no data() is a null. So is one that is no such value, and its position is added to `bad`.
  [[nodiscard]] NewVector parse(std::span<const std::string_view> texts, const Type& type,
                                std::vector<std::uint32_t>& bad) const;

 private:
  template <class T>
  [[nodiscard]] bool parse_real(std::string_view text, T& out) const;
  [[nodiscard]] std::optional<Int128> parse_other(std::string_view text, const Type& type) const;
  [[nodiscard]] std::optional<std::int64_t> parse_time(std::string_view text, TypeId type) const;
  template <class T>
  [[nodiscard]] bool parse_as(std::string_view text, const Type& type, T& out) const;

  TimeOptions times_;
  bool exact_;
  bool as_spark_;
  bool keeps_zeros_;
  std::string nan_;
  std::string infinity_;
  std::string negative_infinity_;
};

/// For one thread.
class ValueFormatter {
 public:
  /// Timestamps have milliseconds, as in Spark, or if it is `exact` microseconds where they need them.
  ValueFormatter(const SourceOptions& options, const Environment& environment, bool exact);

  /// Appends a value that is not null. What has no spelling of its own is as CAST(value AS STRING).
  void format(std::string& out, const Vector& vector, std::size_t row) const;

 private:
  TimeOptions times_;
  Environment environment_;
  bool exact_;
  DatetimePattern milliseconds_;
  DatetimePattern microseconds_;
};

}  // namespace sluice::sql
