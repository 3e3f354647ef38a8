// Spark's decimals: unscaled integers of up to 38 digits, their arithmetic, their text and the types of results.
#pragma once
#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "sluice/sql/types/type.hpp"
#include "sluice/sql/types/value.hpp"

namespace sluice::sql {

inline constexpr auto kPowersOfTen = [] {
  std::array<Int128, kMostDigits + 1> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

/// `exponent` is from 0 to 38.
[[nodiscard]] constexpr Int128 power_of_ten(int exponent) { return kPowersOfTen[static_cast<std::size_t>(exponent)]; }
[[nodiscard]] constexpr bool fits_precision(Int128 unscaled, int precision) {
  return unscaled > -power_of_ten(precision) && unscaled < power_of_ten(precision);
}
[[nodiscard]] constexpr bool fits_64_bits(Int128 value) { return static_cast<std::int64_t>(value) == value; }
/// Zero has one.
[[nodiscard]] int count_digits(Int128 value);

/// unscaled / 10^scale. The scale may be negative.
struct Decimal {
  Int128 unscaled = 0;
  int scale = 0;
};

enum class Rounding : std::uint8_t { half_up, half_even, down, floor, ceiling };

/// `divisor` is not zero.
[[nodiscard]] Int128 divide_rounded(Int128 dividend, Int128 divisor, Rounding rounding = Rounding::half_up);

// These give the unscaled value in the decimal type `to`, rounded once from the exact result, or nothing if it has too
// many digits. Divisors are not zero.

[[nodiscard]] std::optional<Int128> rescale(Decimal value, const Type& to, Rounding rounding = Rounding::half_up);
[[nodiscard]] std::optional<Int128> add_decimals(Decimal a, Decimal b, const Type& to);
[[nodiscard]] std::optional<Int128> multiply_decimals(Decimal a, Decimal b, const Type& to);
[[nodiscard]] std::optional<Int128> divide_decimals(Decimal a, Decimal b, const Type& to,
                                                    Rounding rounding = Rounding::half_up);
/// It has the sign of `a`; or, with `positive`, is as pmod's.
[[nodiscard]] std::optional<Int128> remainder_of_decimals(Decimal a, Decimal b, const Type& to, bool positive = false);
/// Negative, zero or positive.
[[nodiscard]] int compare_decimals(Decimal a, Decimal b);

/// Correctly rounded.
[[nodiscard]] double decimal_to_double(Decimal value);
[[nodiscard]] float decimal_to_float(Decimal value);
/// The fewest digits that read back as `value`, which is finite.
[[nodiscard]] Decimal shortest_decimal(double value);

/// Without an exponent, as "-0.050".
[[nodiscard]] std::string decimal_text(Decimal value);

struct ParsedDecimal {
  enum class Status : std::uint8_t { ok, malformed, too_large, past_38_digits };
  Status status = Status::malformed;
  Int128 unscaled = 0;
};
/// As CAST(text AS `to`): it allows white space around the number and an exponent, and rounds half up.
[[nodiscard]] ParsedDecimal parse_decimal(std::string_view text, const Type& to);
/// With all its digits and a scale of 0 to 38, as for a literal. Nothing if it is malformed or needs over 38 digits.
[[nodiscard]] std::optional<Decimal> parse_exact_decimal(std::string_view text);

// The rules for types. Their arguments are decimal types, unless said.

/// The narrowest type that holds a value whose scale is from 0 to 38.
[[nodiscard]] Type type_of_decimal(Decimal value);
/// The decimal type that stands for any numeric type: decimal(10,0) for int, and so on.
[[nodiscard]] Type as_decimal_type(const Type& numeric);
/// Each cut down to 38.
[[nodiscard]] Type bounded_decimal(int precision, int scale);
/// Past 38 digits it gives up those of the fraction, but keeps six.
[[nodiscard]] Type adjusted_decimal(int precision, int scale);
/// For a union or a comparison. Past 38 digits it gives up those of the fraction.
[[nodiscard]] Type wider_decimal(const Type& a, const Type& b);
/// Of a + b and a - b.
[[nodiscard]] Type decimal_sum_type(const Type& a, const Type& b);
[[nodiscard]] Type decimal_product_type(const Type& a, const Type& b);
[[nodiscard]] Type decimal_quotient_type(const Type& a, const Type& b);
[[nodiscard]] Type decimal_remainder_type(const Type& a, const Type& b);

/// Throws NUMERIC_VALUE_OUT_OF_RANGE. `what` is the value, or the sum that makes it.
[[noreturn]] void fail_decimal_range(std::string_view what, const Type& type);

}  // namespace sluice::sql
