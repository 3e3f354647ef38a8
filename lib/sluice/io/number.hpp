// Numeric types chosen at run time, and exact conversion between them.
#pragma once
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace sluice::io {

enum class Number : std::uint8_t { i8, u8, i16, u16, i32, u32, i64, u64, f32, f64, extended };

[[nodiscard]] constexpr Number integer_of(std::size_t size, bool is_signed) {
  return static_cast<Number>(2 * std::countr_zero(size) + (is_signed ? 0 : 1));
}

template <class T>
[[nodiscard]] constexpr Number number_of() {
  if (std::is_floating_point_v<T>)
    return sizeof(T) == 4 ? Number::f32 : sizeof(T) == 8 ? Number::f64 : Number::extended;
  return integer_of(sizeof(T), std::is_signed_v<T>);
}

[[nodiscard]] std::size_t size_of(Number type);

/// "int8", "float64".
[[nodiscard]] std::string_view name_of(Number type);

struct InexactValue {
  std::size_t index = 0;
  std::string text;
};

/// Converts `values` into `out`, both aligned for their types. Stops at the first value that would change, and returns
/// it. NaNs and infinities convert between the floating-point types.
[[nodiscard]] std::optional<InexactValue> convert_exactly(Number from, std::span<const std::byte> values, Number to,
                                                          std::byte* out);

}  // namespace sluice::io
