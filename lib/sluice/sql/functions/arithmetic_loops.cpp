#include "sluice/sql/functions/arithmetic_loops.hpp"

#include <bit>
#include <functional>

#include "sluice/sql/functions/loops.hpp"
#include "sluice/sql/types/decimal.hpp"

namespace sluice::sql {
namespace {

using std::int32_t, std::int64_t, std::uint64_t;

/// Divides by a multiplication and a shift, after Granlund and Montgomery.
class Divisor {
 public:
  /// `divisor` is at least 2.
  explicit Divisor(uint64_t divisor)
      : shift_(static_cast<unsigned>(std::bit_width(divisor - 1)) - 1),
        multiplier_(static_cast<uint64_t>((UInt128{1} << (64 + shift_)) / divisor) + 1) {}

  /// Towards zero.
  [[nodiscard]] int64_t quotient_of(int64_t value) const {
    const auto sign = static_cast<uint64_t>(value >> 63);
    const uint64_t magnitude = (static_cast<uint64_t>(value) ^ sign) - sign;
    return static_cast<int64_t>(((static_cast<uint64_t>(UInt128{magnitude} * multiplier_ >> 64U) >> shift_) ^ sign) -
                                sign);
  }

 private:
  unsigned shift_;
  uint64_t multiplier_;
};

template <class T>
bool divide_integers(Arithmetic operation, const Vector& a, const Vector& b, Vector& out) {
  const bool quotient = operation == Arithmetic::quotient;
  const T lift = operation == Arithmetic::pmod ? -1 : 0;
  if (const T by = b.values<T>()[0]; b.is_constant() && by > 1) {
    const Divisor divisor(static_cast<uint64_t>(by));
    if (quotient) return tight_loop<T, T>(a, out, [divisor](T x) { return divisor.quotient_of(x); });
    return tight_loop<T, T>(a, out, [divisor, by, lifted = by & lift](T x) {
      const int64_t rest = x - divisor.quotient_of(x) * by;
      return rest + (lifted & (rest >> 63));
    });
  }
  return scalar_loop<T, T, T>(a, b, out, [quotient, lift](T x, T y, auto& doubt) {
    const bool unsafe = y == 0 || y == -1;
    doubt |= unsafe;
    if (unsafe) return T{0};
    const T rest = x % y;
    return quotient ? x / y : rest + (rest < 0 && y > 0 ? y & lift : 0);
  });
}

template <class T>
bool compute_integers(Arithmetic operation, const Vector& a, const Vector& b, Vector& out) {
  using Bits = Wrapping<T>;
  constexpr T kSign = std::numeric_limits<T>::min();
  switch (operation) {
    case Arithmetic::add:
      return tight_loop<T, T, T>(a, b, out, [](T x, T y, auto& doubt) {
        const auto sum = static_cast<T>(static_cast<Bits>(x) + static_cast<Bits>(y));
        doubt |= (x ^ sum) & (y ^ sum) & kSign;
        return sum;
      });
    case Arithmetic::subtract:
      return tight_loop<T, T, T>(a, b, out, [](T x, T y, auto& doubt) {
        const auto difference = static_cast<T>(static_cast<Bits>(x) - static_cast<Bits>(y));
        doubt |= (x ^ y) & (x ^ difference) & kSign;
        return difference;
      });
    case Arithmetic::multiply:
      return scalar_loop<T, T, T>(a, b, out, [](T x, T y, auto& doubt) {
        T product = 0;
        doubt |= __builtin_mul_overflow(x, y, &product);
        return product;
      });
    default:
      return divide_integers<T>(operation, a, b, out);
  }
}

template <class T>
bool compute_reals(Arithmetic operation, const Vector& a, const Vector& b, Vector& out) {
  switch (operation) {
    case Arithmetic::add:
      return tight_loop<T, T, T>(a, b, out, std::plus());
    case Arithmetic::subtract:
      return tight_loop<T, T, T>(a, b, out, std::minus());
    case Arithmetic::multiply:
      return tight_loop<T, T, T>(a, b, out, std::multiplies());
    default:
      return false;
  }
}

bool divide_doubles(const Vector& a, const Vector& b, Vector& out) {
  return tight_loop<double, double, double>(a, b, out, [](double x, double y, auto& doubt) {
    doubt |= y == 0;
    return x / y;
  });
}

template <class A, class B, class Out>
bool add_unscaled(bool subtract, const Vector& a, const Vector& b, Vector& out) {
  using Bits = Wrapping<Out>;
  const int scale = out.type.scale();
  if (a.type.scale() == scale && b.type.scale() == scale) {
    const Bits sign = subtract ? ~Bits{0} : 0;
    return tight_loop<A, B, Out>(a, b, out, [sign](A x, B y, [[maybe_unused]] auto& doubt) {
      const Bits sum = static_cast<Bits>(x) + ((static_cast<Bits>(y) ^ sign) - sign);
      // The type has room for a carry unless it was cut down to 38 digits. Those hold any sum whose top two bits agree.
      if constexpr (sizeof(A) > 8 || sizeof(B) > 8) {
        const auto high = static_cast<uint64_t>(sum >> 64U);
        doubt |= static_cast<int64_t>((high ^ high << 1U) >> 63U);
      }
      return sum;
    });
  }
  const auto fits = [scale](const Type& type) {
    return type.scale() <= scale && type.precision() - type.scale() + scale < kMostDigits;
  };
  if (!fits(a.type) || !fits(b.type)) return false;
  const auto a_unit = static_cast<Bits>(power_of_ten(scale - a.type.scale()));
  const auto b_unit = static_cast<Bits>(power_of_ten(scale - b.type.scale()) * (subtract ? -1 : 1));
  return scalar_loop<A, B, Out>(
      a, b, out, [a_unit, b_unit](A x, B y) { return static_cast<Bits>(x) * a_unit + static_cast<Bits>(y) * b_unit; });
}

template <class A, class B, class Out>
bool compute_decimals(Arithmetic operation, const Vector& a, const Vector& b, Vector& out) {
  if (operation != Arithmetic::multiply) return add_unscaled<A, B, Out>(operation == Arithmetic::subtract, a, b, out);
  if (out.type.scale() != a.type.scale() + b.type.scale()) return false;
  // The product of two 64-bit integers has at most 38 digits.
  return tight_loop<A, B, Out>(a, b, out, [](A x, B y, auto& doubt) {
    doubt |= !fits_64_bits(x) | !fits_64_bits(y);
    if constexpr (sizeof(Out) > 8)
      return Int128{static_cast<int64_t>(x)} * static_cast<int64_t>(y);
    else
      return static_cast<uint64_t>(x) * static_cast<uint64_t>(y);
  });
}

bool compute_decimals(Arithmetic operation, const Vector& a, const Vector& b, Vector& out) {
  const auto is_wide = [](const Vector& vector) { return vector.type.physical() == Physical::int128; };
  if (operation > Arithmetic::multiply) return false;
  if (!is_wide(out)) return compute_decimals<int64_t, int64_t, int64_t>(operation, a, b, out);
  if (is_wide(a))
    return is_wide(b) ? compute_decimals<Int128, Int128, Int128>(operation, a, b, out)
                      : compute_decimals<Int128, int64_t, Int128>(operation, a, b, out);
  return is_wide(b) ? compute_decimals<int64_t, Int128, Int128>(operation, a, b, out)
                    : compute_decimals<int64_t, int64_t, Int128>(operation, a, b, out);
}

}  // namespace

bool compute_quickly(Arithmetic operation, const Vector& a, const Vector& b, Vector& out) {
  switch (a.type.id()) {
    case TypeId::int32:
      return compute_integers<int32_t>(operation, a, b, out);
    case TypeId::int64:
      return compute_integers<int64_t>(operation, a, b, out);
    case TypeId::float32:
      return compute_reals<float>(operation, a, b, out);
    case TypeId::float64:
      return operation == Arithmetic::divide ? divide_doubles(a, b, out) : compute_reals<double>(operation, a, b, out);
    case TypeId::decimal:
      return compute_decimals(operation, a, b, out);
    default:
      return false;
  }
}

}  // namespace sluice::sql
