#include "sluice/sql/types/decimal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/multiprecision/cpp_int.hpp>
#include <charconv>
#include <limits>

#include "sluice/sql/types/error.hpp"
#include "sluice/sql/types/number_text.hpp"

namespace sluice::sql {
namespace {

/// Holds 38 digits shifted by 76 more. It serves only where 128 bits overflow.
using Big = boost::multiprecision::int512_t;

constexpr int kLeastAdjustedScale = 6;

template <class Integer>
Integer magnitude_of(const Integer& value) {
  return value < 0 ? Integer(-value) : value;
}

template <class Integer>
Integer rounded_quotient(const Integer& dividend, const Integer& divisor, Rounding rounding) {
  Integer quotient = dividend / divisor;
  const Integer rest = magnitude_of<Integer>(dividend - quotient * divisor);
  if (rest == 0) return quotient;
  const bool negative = (dividend < 0) != (divisor < 0);
  const Integer lacking = magnitude_of(divisor) - rest;
  const bool away = rounding == Rounding::half_up     ? rest >= lacking
                    : rounding == Rounding::half_even ? rest > lacking || (rest == lacking && quotient % 2 != 0)
                    : rounding == Rounding::floor     ? negative
                                                      : rounding == Rounding::ceiling && !negative;
  if (away) quotient += negative ? -1 : 1;
  return quotient;
}

/// Appends zeros, and says whether they fitted.
bool shift(Int128& value, int digits) {
  return digits <= 0 || value == 0 ||
         (digits <= kMostDigits && !__builtin_mul_overflow(value, power_of_ten(digits), &value));
}

Big shifted(Big value, int digits) {
  for (; digits > 0; digits -= kMostDigits) value *= power_of_ten(std::min(digits, kMostDigits));
  return value;
}

/// Brings both to the greater scale, if 128 bits allow.
bool align(Decimal& a, Decimal& b) {
  Decimal& coarse = a.scale < b.scale ? a : b;
  const int scale = std::max(a.scale, b.scale);
  Int128 unscaled = coarse.unscaled;
  if (!shift(unscaled, scale - coarse.scale)) return false;
  coarse = {unscaled, scale};
  return true;
}

Big at_scale_of_both(Decimal value, Decimal other) { return shifted(value.unscaled, other.scale - value.scale); }

std::optional<Int128> checked(Int128 unscaled, const Type& to) {
  return fits_precision(unscaled, to.precision()) ? std::optional(unscaled) : std::nullopt;
}

/// dividend / divisor, which has `scale`.
std::optional<Int128> narrow(const Big& dividend, const Big& divisor, int scale, const Type& to,
                             Rounding rounding = Rounding::half_up) {
  const Big result =
      rounded_quotient(shifted(dividend, to.scale() - scale), shifted(divisor, scale - to.scale()), rounding);
  if (magnitude_of(result) >= power_of_ten(to.precision())) return std::nullopt;
  return static_cast<Int128>(result);
}

template <class Integer>
Integer remainder_of(const Integer& a, const Integer& b, bool positive) {
  Integer rest = a % b;
  if (positive && rest < 0 && b > 0) rest += b;
  return rest;
}

template <class Real>
Real to_real(Decimal value, int exact_powers, std::optional<Real> (*parse)(std::string_view)) {
  // One operation on two exact values is correctly rounded.
  if (magnitude_of(value.unscaled) <= Int128{1} << std::numeric_limits<Real>::digits && value.scale >= 0 &&
      value.scale <= exact_powers)
    return static_cast<Real>(static_cast<std::int64_t>(value.unscaled)) /
           static_cast<Real>(static_cast<std::int64_t>(power_of_ten(value.scale)));
  return parse(fmt::format("{}e{}", value.unscaled, -value.scale)).value_or(0);
}

/// A number's text, taken apart.
struct Numeral {
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;
  /// The digits from the first that is not zero.
  std::int64_t digits = 0;
  std::int64_t scale = 0;

  /// The value of the first `count` of `digits`, and whether the rest round it up.
  [[nodiscard]] std::pair<Int128, bool> leading(std::int64_t count) const {
    Int128 value = 0;
    for (const std::string_view part : {whole, fraction}) {
      for (const char c : part) {
        if (count <= 0) return {value, count == 0 && c >= '5'};
        value = value * 10 + (c - '0');
        --count;
      }
    }
    return {value, false};
  }
};

std::optional<Numeral> read_numeral(std::string_view text) {
  text = trim_blanks(text);
  const auto take_one_of = [&text](char a, char b) {
    const bool found = text.starts_with(a) || text.starts_with(b);
    text.remove_prefix(found ? 1 : 0);
    return found;
  };
  const auto take_digits = [&text] {
    const std::string_view digits(text.begin(), std::ranges::find_if(text, [](char c) { return c < '0' || c > '9'; }));
    text.remove_prefix(digits.size());
    return digits;
  };
  Numeral numeral;
  numeral.negative = text.starts_with('-');
  take_one_of('-', '+');
  numeral.whole = take_digits();
  if (take_one_of('.', '.')) numeral.fraction = take_digits();
  if (numeral.whole.empty() && numeral.fraction.empty()) return std::nullopt;
  numeral.scale = std::ssize(numeral.fraction);
  if (take_one_of('e', 'E')) {
    const auto exponent = text == trim_blanks(text) ? parse_integer(text) : std::nullopt;
    if (!exponent || *exponent != static_cast<std::int32_t>(*exponent)) return std::nullopt;
    numeral.scale -= *exponent;
  } else if (!text.empty()) {
    return std::nullopt;
  }
  while (numeral.whole.starts_with('0')) numeral.whole.remove_prefix(1);
  while (numeral.whole.empty() && numeral.fraction.starts_with('0')) numeral.fraction.remove_prefix(1);
  numeral.digits = std::ssize(numeral.whole) + std::ssize(numeral.fraction);
  return numeral;
}

int whole_digits(const Type& type) { return type.precision() - type.scale(); }

}  // namespace

int count_digits(Int128 value) {
  return static_cast<int>(std::upper_bound(kPowersOfTen.begin() + 1, kPowersOfTen.end(), magnitude_of(value)) -
                          kPowersOfTen.begin());
}

Int128 divide_rounded(Int128 dividend, Int128 divisor, Rounding rounding) {
  if (fits_precision(dividend, kMostShortDigits) && fits_precision(divisor, kMostShortDigits))
    return rounded_quotient(static_cast<std::int64_t>(dividend), static_cast<std::int64_t>(divisor), rounding);
  return rounded_quotient(dividend, divisor, rounding);
}

std::optional<Int128> rescale(Decimal value, const Type& to, Rounding rounding) {
  const int dropped = value.scale - to.scale();
  if (dropped <= 0) return shift(value.unscaled, -dropped) ? checked(value.unscaled, to) : std::nullopt;
  if (dropped <= kMostDigits) return checked(divide_rounded(value.unscaled, power_of_ten(dropped), rounding), to);
  // Under a half is left, so only its sign counts.
  return divide_rounded(std::clamp<Int128>(value.unscaled, -1, 1), 10, rounding);
}

std::optional<Int128> add_decimals(Decimal a, Decimal b, const Type& to) {
  Int128 sum = 0;
  if (align(a, b) && !__builtin_add_overflow(a.unscaled, b.unscaled, &sum)) return rescale({sum, a.scale}, to);
  return narrow(at_scale_of_both(a, b) + at_scale_of_both(b, a), 1, std::max(a.scale, b.scale), to);
}

std::optional<Int128> multiply_decimals(Decimal a, Decimal b, const Type& to) {
  Int128 product = 0;
  if (!__builtin_mul_overflow(a.unscaled, b.unscaled, &product)) return rescale({product, a.scale + b.scale}, to);
  return narrow(Big(a.unscaled) * b.unscaled, 1, a.scale + b.scale, to);
}

std::optional<Int128> divide_decimals(Decimal a, Decimal b, const Type& to, Rounding rounding) {
  const int scale = a.scale - b.scale;
  Int128 dividend = a.unscaled;
  Int128 divisor = b.unscaled;
  if (shift(dividend, to.scale() - scale) && shift(divisor, scale - to.scale()))
    return checked(divide_rounded(dividend, divisor, rounding), to);
  return narrow(a.unscaled, b.unscaled, scale, to, rounding);
}

std::optional<Int128> remainder_of_decimals(Decimal a, Decimal b, const Type& to, bool positive) {
  if (align(a, b)) return rescale({remainder_of(a.unscaled, b.unscaled, positive), a.scale}, to);
  return narrow(remainder_of(at_scale_of_both(a, b), at_scale_of_both(b, a), positive), 1, std::max(a.scale, b.scale),
                to);
}

int compare_decimals(Decimal a, Decimal b) {
  if (align(a, b)) return a.unscaled < b.unscaled ? -1 : a.unscaled > b.unscaled ? 1 : 0;
  // The one that overflowed is the further from zero.
  return (a.scale < b.scale ? a.unscaled < 0 : b.unscaled > 0) ? -1 : 1;
}

double decimal_to_double(Decimal value) { return to_real<double>(value, kMostShortDigits, parse_double); }
float decimal_to_float(Decimal value) { return to_real<float>(value, 10, parse_float); }

Decimal shortest_decimal(double value) {
  std::array<char, 32> buffer{};
  const char* const end = std::to_chars(buffer.begin(), buffer.end(), value, std::chars_format::scientific).ptr;
  const Numeral numeral = read_numeral({buffer.data(), end}).value_or(Numeral());
  const Int128 magnitude = numeral.leading(numeral.digits).first;
  return {numeral.negative ? -magnitude : magnitude, static_cast<int>(numeral.scale)};
}

std::string decimal_text(Decimal value) {
  if (value.scale <= 0)
    return fmt::to_string(value.unscaled).append(static_cast<std::size_t>(value.unscaled == 0 ? 0 : -value.scale), '0');
  std::string text =
      fmt::format("{}{:0{}}", value.unscaled < 0 ? "-" : "", magnitude_of(value.unscaled), value.scale + 1);
  text.insert(text.end() - value.scale, '.');
  return text;
}

ParsedDecimal parse_decimal(std::string_view text, const Type& to) {
  using enum ParsedDecimal::Status;
  const auto numeral = read_numeral(text);
  if (!numeral) return {malformed};
  if (std::max<std::int64_t>(numeral->digits, 1) - numeral->scale > kMostDigits) return {past_38_digits};
  if (numeral->digits == 0) return {ok};
  const std::int64_t kept = numeral->digits - numeral->scale + to.scale();
  if (kept > to.precision()) return {too_large};
  auto [magnitude, up] = numeral->leading(kept);
  if (kept > numeral->digits) magnitude *= power_of_ten(static_cast<int>(kept - numeral->digits));
  magnitude += up ? 1 : 0;
  if (!fits_precision(magnitude, to.precision())) return {too_large};
  return {ok, numeral->negative ? -magnitude : magnitude};
}

std::optional<Decimal> parse_exact_decimal(std::string_view text) {
  const auto numeral = read_numeral(text);
  if (!numeral || numeral->scale > kMostDigits) return std::nullopt;
  const int scale = static_cast<int>(std::max<std::int64_t>(numeral->scale, 0));
  const ParsedDecimal parsed = parse_decimal(text, Type::decimal(kMostDigits, scale));
  if (parsed.status != ParsedDecimal::Status::ok) return std::nullopt;
  return Decimal{parsed.unscaled, scale};
}

Type type_of_decimal(Decimal value) {
  return Type::decimal(std::max(count_digits(value.unscaled), value.scale), value.scale);
}

Type as_decimal_type(const Type& numeric) {
  switch (numeric.id()) {
    case TypeId::int8:
      return Type::decimal(3, 0);
    case TypeId::int16:
      return Type::decimal(5, 0);
    case TypeId::int32:
      return Type::decimal(10, 0);
    case TypeId::int64:
      return Type::decimal(20, 0);
    case TypeId::float32:
      return Type::decimal(14, 7);
    case TypeId::float64:
      return Type::decimal(30, 15);
    default:
      return numeric;
  }
}

Type bounded_decimal(int precision, int scale) {
  return Type::decimal(std::min(precision, kMostDigits), std::min(scale, kMostDigits));
}

Type adjusted_decimal(int precision, int scale) {
  if (precision <= kMostDigits) return Type::decimal(precision, scale);
  return Type::decimal(kMostDigits, std::max(kMostDigits - (precision - scale), std::min(scale, kLeastAdjustedScale)));
}

Type wider_decimal(const Type& a, const Type& b) {
  const int whole = std::max(whole_digits(a), whole_digits(b));
  const int scale = std::min(std::max(a.scale(), b.scale()), kMostDigits - whole);
  return Type::decimal(whole + scale, scale);
}

Type decimal_sum_type(const Type& a, const Type& b) {
  const int scale = std::max(a.scale(), b.scale());
  return adjusted_decimal(std::max(whole_digits(a), whole_digits(b)) + scale + 1, scale);
}

Type decimal_product_type(const Type& a, const Type& b) {
  return adjusted_decimal(a.precision() + b.precision() + 1, a.scale() + b.scale());
}

Type decimal_quotient_type(const Type& a, const Type& b) {
  const int scale = std::max(kLeastAdjustedScale, a.scale() + b.precision() + 1);
  return adjusted_decimal(whole_digits(a) + b.scale() + scale, scale);
}

Type decimal_remainder_type(const Type& a, const Type& b) {
  const int scale = std::max(a.scale(), b.scale());
  return adjusted_decimal(std::min(whole_digits(a), whole_digits(b)) + scale, scale);
}

void fail_decimal_range(std::string_view what, const Type& type) {
  fail("NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION",
       fmt::format("{} cannot be represented as {}; use a wider type, or a try_ function to get NULL", what,
                   type.sql()));
}

}  // namespace sluice::sql
