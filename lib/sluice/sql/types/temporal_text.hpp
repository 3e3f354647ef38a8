// Dates and timestamps as text, the way that CAST and literals read and write them.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sluice/sql/types/environment.hpp"
#include "sluice/sql/types/time_zone.hpp"
#include "sluice/sql/types/type.hpp"
#include "sluice/sql/types/value.hpp"

namespace sluice::sql {

// These ignore white space at the ends, and return nothing for what is not valid.

/// [+-]yyyy[-m[-d[( |T)anything]]]
[[nodiscard]] std::optional<std::int32_t> parse_date(std::string_view text);
/// A date and then [h[:m[:s[.fraction][zone]]]]. A time alone is on the day of `now`, or of the system's clock.
[[nodiscard]] std::optional<std::int64_t> parse_timestamp(std::string_view text, const TimeZone& zone,
                                                          std::optional<std::int64_t> now = {});
/// A zone in the text is ignored if it is allowed.
[[nodiscard]] std::optional<std::int64_t> parse_timestamp_ntz(std::string_view text, bool allow_zone = true);
/// "epoch", "now", "today", "yesterday" or "tomorrow", as a date, timestamp or timestamp_ntz. Spark knows them in
/// typed literals and in casts of foldable strings.
[[nodiscard]] std::optional<std::int64_t> parse_special_time(std::string_view text, TypeId type,
                                                             const Environment& environment);

// These append to `out`.
void format_date(std::string& out, std::int64_t days);
/// "2020-01-02 03:04:05.6", of `zone.wall(timestamp)` or `wall_time(timestamp_ntz)`.
void format_timestamp(std::string& out, WallTime time);
/// Less than a second, as ".25". Nothing for 0.
void format_fraction(std::string& out, std::int64_t micros);

struct TypedValue {
  Type type;
  Value value;
};

/// DATE '…', TIMESTAMP '…' or TIMESTAMP_LTZ '…', and TIMESTAMP_NTZ '…'. Throws INVALID_TYPED_LITERAL.
[[nodiscard]] TypedValue temporal_literal(TypeId type, std::string_view text, const Environment& environment);

}  // namespace sluice::sql
