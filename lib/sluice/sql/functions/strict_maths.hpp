// Exponentials and logarithms by the method and coefficients of Sun's fdlibm, which Java's StrictMath prescribes. The C
// library's differ from Spark's in the last digit for about one argument in ten, exp(1) and ln(3) among them.
#pragma once
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace sluice::sql::strict {

/// ln 2 in two parts. Any exponent times the first is exact.
inline constexpr double kLn2High = 6.93147180369123816490e-01;
inline constexpr double kLn2Low = 1.90821492927058770002e-10;

/// The exponent and the first 20 bits of the fraction, by which the method tells its cases apart.
[[nodiscard]] inline std::uint32_t leading_bits(double x) {
  return static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(x) >> 32U) & 0x7FFF'FFFFU;
}

/// The coefficients are in rising order.
template <class... More>
[[nodiscard]] double polynomial(double x, double first, More... more) {
  if constexpr (sizeof...(more) == 0)
    return first;
  else
    return first + x * polynomial(x, more...);
}

/// As 2^k exp(r), where r is within half of ln 2.
[[nodiscard]] inline double exp(double x) {
  if (!(std::abs(x) < 746)) return std::exp(x);
  if (std::abs(x) < 0x1p-28) return 1 + x;
  const int k = leading_bits(x) <= 0x3FD6'2E42 ? 0 : static_cast<int>(std::numbers::log2e * x + std::copysign(0.5, x));
  const double high = x - k * kLn2High;
  const double low = k * kLn2Low;
  const double r = high - low;
  const double c =
      r - r * r *
              polynomial(r * r, 1.66666666666666019037e-01, -2.77777777770155933842e-03, 6.61375632143793436117e-05,
                         -1.65339022054652515390e-06, 4.13813679705723846039e-08);
  const double y = 1 - ((low - r * c / (2 - c)) - high);
  return std::abs(k) > 1000 ? std::ldexp(y, k) : y * std::bit_cast<double>(static_cast<std::uint64_t>(1023 + k) << 52U);
}

/// A positive, finite number as a mantissa from 1 up to 2, times a power of two.
struct Scaled {
  explicit Scaled(double x) {
    const bool is_tiny = x < 0x1p-1022;
    const auto bits = std::bit_cast<std::uint64_t>(is_tiny ? x * 0x1p54 : x);
    exponent = static_cast<int>(bits >> 52U) - (is_tiny ? 1023 + 54 : 1023);
    mantissa = std::bit_cast<double>((bits & ((1ULL << 52U) - 1)) | 1023ULL << 52U);
  }

  double mantissa;
  int exponent;
};

/// As k ln 2 + ln(1 + f), where 1 + f is within a factor of sqrt 2 of 1.
[[nodiscard]] inline double log(double x) {
  if (x <= 0 || !std::isfinite(x)) return std::log(x);
  const auto [mantissa, exponent] = Scaled(x);
  const std::uint32_t fraction = leading_bits(mantissa) & 0xF'FFFFU;
  const bool halves = fraction >= 0x6'A09C;
  const double k = exponent + (halves ? 1 : 0);
  const double f = mantissa * (halves ? 0.5 : 1) - 1;
  const auto total = [k, f](double shortfall) { return k * kLn2High - (shortfall - f); };
  if (fraction == 0 || fraction >= 0xF'FFFE) return total(f * f * (0.5 - 1.0 / 3 * f) - k * kLn2Low);
  const double s = f / (2 + f);
  const double z = s * s;
  const double w = z * z;
  const double rest = z * polynomial(w, 6.666666666666735130e-01, 2.857142874366239149e-01, 1.818357216161805012e-01,
                                     1.479819860511658591e-01) +
                      w * polynomial(w, 3.999999999940941908e-01, 2.222219843214978396e-01, 1.531383769920937332e-01);
  if (fraction < 0x6'147A || fraction > 0x6'B851) return total(s * (f - rest) - k * kLn2Low);
  const double half_square = 0.5 * f * f;
  return total(half_square - (s * (half_square + rest) + k * kLn2Low));
}

[[nodiscard]] inline double log10(double x) {
  if (x <= 0 || !std::isfinite(x)) return std::log10(x);
  const auto [mantissa, exponent] = Scaled(x);
  const double k = exponent < 0 ? exponent + 1 : exponent;
  const double low =
      k * 3.69423907715893078616e-13 + std::numbers::log10e * log(exponent < 0 ? mantissa / 2 : mantissa);
  return low + k * 3.01029995663611771306e-01;
}

[[nodiscard]] inline double cosh(double x) {
  if (leading_bits(x) <= 0x3FD6'2E42 || !std::isfinite(x)) return std::cosh(x);
  const bool would_overflow = leading_bits(x) >= 0x4086'2E42;
  const double power = exp(would_overflow ? std::abs(x) / 2 : std::abs(x));
  return would_overflow ? 0.5 * power * power : 0.5 * power + 0.5 / power;
}

}  // namespace sluice::sql::strict
