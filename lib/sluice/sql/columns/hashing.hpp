// The hashes of single values. Bucketed tables are laid out by them, so they never change.
#pragma once
#include <cmath>
#include <limits>

#include "sluice/base/hash.hpp"
#include "sluice/sql/columns/vector.hpp"

namespace sluice::sql {

inline constexpr std::uint64_t kNullHash = 0x6A09E667F3BCC909ULL;

/// The two halves of a product, folded together.
[[nodiscard]] inline std::uint64_t fold_product(std::uint64_t a, std::uint64_t b) {
  const UInt128 product = static_cast<UInt128>(a) * b;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64U);
}

[[nodiscard]] inline std::uint64_t hash_word(std::uint64_t word) {
  return fold_product(word ^ 0x2D358DCCAA6C78A5ULL, 0x8BB84B93962EACC9ULL) * kGoldenRatio;
}

[[nodiscard]] inline std::uint64_t combine_hashes(std::uint64_t earlier, std::uint64_t later) {
  return (std::rotl(earlier, 23) ^ later) * kGoldenRatio;
}

[[nodiscard]] inline std::uint64_t hash_words(std::uint64_t low, std::uint64_t high) {
  return hash_word(high + fold_product(low ^ 0x4B33A62ED433D4A3ULL, 0x4D5A2DA51DE1AA47ULL));
}

/// One zero and one NaN, so that equal values have equal bits.
template <class Float>
[[nodiscard]] Float canonical(Float value) {
  return std::isnan(value) ? std::numeric_limits<Float>::quiet_NaN() : value + Float{0};
}

/// Integers hash alike whatever their width.
template <class T>
[[nodiscard]] std::uint64_t hash_value(const T& value) {
  if constexpr (std::is_same_v<T, Text>) {
    return value.is_inline() ? hash_words(value.head(), value.tail()) : hash_bytes(value.view().data(), value.size());
  } else if constexpr (std::is_floating_point_v<T>) {
    return hash_word(std::bit_cast<std::uint64_t>(canonical<double>(value)));
  } else if constexpr (sizeof(T) == 16) {
    const auto words = std::bit_cast<std::array<std::uint64_t, 2>>(value);
    return hash_words(words[0], words[1]);
  } else {
    return hash_word(static_cast<std::uint64_t>(std::int64_t{value}));
  }
}

}  // namespace sluice::sql
