#include "sluice/io/number.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

#include "sluice/base/error.hpp"

namespace sluice::io {
namespace {

/// Calls `action` with a value of the C++ type that `type` stands for.
template <class Action>
auto with_type(Number type, Action action) {
  // clang-format off
  switch (type) {
    case Number::i8: return action(std::int8_t{});
    case Number::u8: return action(std::uint8_t{});
    case Number::i16: return action(std::int16_t{});
    case Number::u16: return action(std::uint16_t{});
    case Number::i32: return action(std::int32_t{});
    case Number::u32: return action(std::uint32_t{});
    case Number::i64: return action(std::int64_t{});
    case Number::u64: return action(std::uint64_t{});
    case Number::f32: return action(float{});
    case Number::f64: return action(double{});
    case Number::extended: return action(0.0L);
  }
  // clang-format on
  throw InternalError("unknown number type");
}

/// Whether the cast to To is defined and does not wrap. It may still round.
template <class To, class From>
bool is_in_range(From value) {
  using Limits = std::numeric_limits<To>;
  if constexpr (std::is_integral_v<To> && std::is_integral_v<From>) {
    return std::in_range<To>(value);
  } else if constexpr (std::is_integral_v<To>) {
    // Both bounds are exact in From, which Limits::max() itself may not be.
    constexpr To kHalfRange = Limits::max() / 2 + 1;
    return value >= static_cast<From>(Limits::min()) && value < 2 * static_cast<From>(kHalfRange);
  } else if constexpr (std::is_floating_point_v<From>) {
    return std::abs(value) <= Limits::max();
  } else {
    return true;
  }
}

// NOLINTBEGIN(bugprone-signed-char-misuse): int8_t is a number here, not a character
template <class To, class From>
bool converts_exactly(From value) {
  if constexpr (std::is_floating_point_v<To> && std::is_floating_point_v<From>) {
    if (!std::isfinite(value)) return true;
  }
  if (!is_in_range<To>(value)) return false;
  const auto converted = static_cast<To>(value);
  return is_in_range<From>(converted) && static_cast<From>(converted) == value;
}

/// Returns how many values were converted.
template <class From, class To>
std::size_t convert_while_exact(std::span<const From> values, To* out) {
  std::size_t i = 0;
  for (; i < values.size() && converts_exactly<To>(values[i]); ++i) out[i] = static_cast<To>(values[i]);
  return i;
}
// NOLINTEND(bugprone-signed-char-misuse)

}  // namespace

std::size_t size_of(Number type) {
  return with_type(type, [](auto value) { return sizeof(value); });
}

std::string_view name_of(Number type) {
  constexpr std::array kNames{"int8",  "uint8",  "int16",   "uint16",  "int32",      "uint32",
                              "int64", "uint64", "float32", "float64", "long double"};
  return kNames.at(static_cast<std::size_t>(type));
}

std::optional<InexactValue> convert_exactly(Number from, std::span<const std::byte> values, Number to, std::byte* out) {
  return with_type(from, [&]<class From>(From) -> std::optional<InexactValue> {
    const std::span<const From> typed(reinterpret_cast<const From*>(values.data()), values.size() / sizeof(From));
    const std::size_t done =
        with_type(to, [&]<class To>(To) { return convert_while_exact(typed, reinterpret_cast<To*>(out)); });
    if (done == typed.size()) return std::nullopt;
    return InexactValue{done, fmt::format("{}", typed[done])};
  });
}

}  // namespace sluice::io
