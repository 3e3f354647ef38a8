// The two ways in which numeric kernels go over rows: tight loops that vectorise, and a careful one for any width.
#pragma once
#include <cmath>
#include <limits>
#include <optional>
#include <type_traits>

#include "sluice/sql/columns/vector.hpp"

namespace sluice::sql {
namespace detail {

#ifdef __x86_64__
template <class Loop>
[[gnu::target("avx2,bmi2"), gnu::flatten]] auto with_avx2(Loop loop) {
  return loop();
}
#endif

template <class Out, class Operation, class... Readers>
bool fill(Out* __restrict out, std::size_t rows, Operation operation, Readers... in) {
  // A flag as wide as the values keeps the lanes in step.
  std::conditional_t<sizeof(Out) <= 4, std::int32_t, std::int64_t> doubt = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    if constexpr (requires { operation(in(row)...); })
      out[row] = static_cast<Out>(operation(in(row)...));
    else
      out[row] = static_cast<Out>(operation(in(row)..., doubt));
  }
  return doubt == 0;
}

template <class T>
auto flat_reader(const Vector& vector) {
  return [values = vector.values<T>()](std::size_t row) { return values[row]; };
}
template <class T>
auto constant_reader(const Vector& vector) {
  return [value = *vector.values<T>()](std::size_t) { return value; };
}
template <class T>
auto any_reader(const Vector& vector) {
  return [values = vector.values<T>(), step = std::size_t{vector.is_flat()}](std::size_t row) -> const T& {
    return values[row * step];
  };
}

}  // namespace detail

/// Runs `loop`, compiled for AVX2 if the processor has it. Unlike target_clones, this works in templates.
template <class Loop>
auto vectorised(Loop loop) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return detail::with_avx2(loop);
#endif
  return loop();
}

// A tight loop computes every row, null or not, so its operation must be defined for all values. The operation may
// take a last parameter `auto& doubt`, and OR into it something other than zero. Then the loop returns false.

/// `in` is flat, or has one row.
template <class In, class Out, class Operation>
bool tight_loop(const Vector& in, Vector& out, Operation operation) {
  return vectorised([&in, &out, operation] {
    return detail::fill(out.values<Out>(), out.size, operation, detail::flat_reader<In>(in));
  });
}

/// For operations that no processor vectorises. `a` and `b` are flat or constant.
template <class A, class B, class Out, class Operation>
bool scalar_loop(const Vector& a, const Vector& b, Vector& out, Operation operation) {
  return detail::fill(out.values<Out>(), out.size, operation, detail::any_reader<A>(a), detail::any_reader<B>(b));
}

/// `a` and `b` are flat or constant, and both constant only if there is one row.
template <class A, class B, class Out, class Operation>
bool tight_loop(const Vector& a, const Vector& b, Vector& out, Operation operation) {
  if constexpr (sizeof(A) > 8 || sizeof(B) > 8 || sizeof(Out) > 8) {
    return scalar_loop<A, B, Out>(a, b, out, operation);
  } else {
    return vectorised([&a, &b, &out, operation] {
      using namespace detail;
      Out* const values = out.values<Out>();
      if (b.is_constant()) return fill(values, out.size, operation, flat_reader<A>(a), constant_reader<B>(b));
      if (a.is_constant()) return fill(values, out.size, operation, constant_reader<A>(a), flat_reader<B>(b));
      return fill(values, out.size, operation, flat_reader<A>(a), flat_reader<B>(b));
    });
  }
}

/// The type in which arithmetic on T wraps around.
template <class T>
using Wrapping =
    std::conditional_t<sizeof(T) <= 4, std::uint32_t, std::conditional_t<sizeof(T) == 8, std::uint64_t, UInt128>>;

/// Calls visit(T{}) with the C++ type of an integer of up to 64 bits.
template <class Visit>
decltype(auto) with_integer(Physical physical, Visit&& visit) {
  if (physical == Physical::int64) return visit(std::int64_t{});
  if (physical == Physical::int32) return visit(std::int32_t{});
  if (physical == Physical::int16) return visit(std::int16_t{});
  return visit(std::int8_t{});
}

/// Of a vector that holds integers of any width.
[[nodiscard]] inline Int128 integer_at(const Vector& vector, std::size_t row) {
  if (vector.type.physical() == Physical::int128) return vector.at<Int128>(row);
  return with_integer(vector.type.physical(), [&]<class T>(T) { return Int128{vector.at<T>(row)}; });
}

[[nodiscard]] inline double real_at(const Vector& vector, std::size_t row) {
  return vector.type.is(TypeId::float32) ? vector.at<float>(row) : vector.at<double>(row);
}

/// `value`, if the width of `type` holds it.
[[nodiscard]] inline std::optional<Int128> if_held(Int128 value, const Type& type) {
  const bool held = with_integer(type.physical(), [value]<class T>(T) { return static_cast<T>(value) == value; });
  return held ? std::optional(value) : std::nullopt;
}

/// Towards zero, as Java converts: what is out of range becomes the nearest end of it, and NaN 0.
[[nodiscard]] inline std::int64_t saturated(double value) {
  using Limits = std::numeric_limits<std::int64_t>;
  if (std::abs(value) < 0x1p63) return static_cast<std::int64_t>(value);
  return std::isnan(value) ? 0 : value > 0 ? Limits::max() : Limits::min();
}

inline void store_number(Vector& out, std::size_t row, Int128 value) {
  if (out.type.physical() == Physical::int128)
    out.values<Int128>()[row] = value;
  else
    with_integer(out.type.physical(), [&]<class T>(T) { out.values<T>()[row] = static_cast<T>(value); });
}

inline void store_number(Vector& out, std::size_t row, double value) {
  if (out.type.is(TypeId::float32))
    out.values<float>()[row] = static_cast<float>(value);
  else
    out.values<double>()[row] = value;
}

/// Fills the rows of `out` that are not null with body(row), an optional Int128 or double. Where that is nothing, it
/// calls failed(row), and makes the row null if that returns.
template <class Body, class Failed>
void careful_loop(Vector& out, Body&& body, Failed&& failed) {
  for (std::size_t row = 0; row < out.size; ++row) {
    if (out.nulls != nullptr && out.nulls[row] != 0) continue;
    const auto value = body(row);
    store_number(out, row, value.value_or(0));
    if (value) continue;
    failed(row);
    out.set_null(row);
  }
}

}  // namespace sluice::sql
