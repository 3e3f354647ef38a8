// Numbers and booleans to and from text, as Spark's casts read and write them.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sluice::sql {

/// Without the ASCII white space and control characters at its ends. The parsers here all ignore those.
[[nodiscard]] std::string_view trim_blanks(std::string_view text);

/// A sign and digits. Nothing if it is anything else, or out of range.
[[nodiscard]] std::optional<std::int64_t> parse_integer(std::string_view text);
/// Java's forms ("1e3", ".5", "2d", "0x1p4"), and "inf", "infinity" and "nan" in any case. Too large is infinite.
[[nodiscard]] std::optional<double> parse_double(std::string_view text);
[[nodiscard]] std::optional<float> parse_float(std::string_view text);
/// t, true, y, yes or 1, and f, false, n, no or 0, in any case.
[[nodiscard]] std::optional<bool> parse_boolean(std::string_view text);

/// As Java's toString: "100.0", "1.0E7", "NaN", "-Infinity".
[[nodiscard]] std::string double_text(double value);
[[nodiscard]] std::string float_text(float value);

}  // namespace sluice::sql
