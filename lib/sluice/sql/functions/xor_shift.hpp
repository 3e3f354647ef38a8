// The generator behind rand(), randn() and samples.
#pragma once
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "sluice/sql/functions/murmur3.hpp"

namespace sluice::sql {

/// Draws the same numbers as Spark does, so that a seeded query gives the same rows for the same partitions.
class XorShift {
 public:
  explicit XorShift(std::uint64_t seed) {
    constexpr std::uint32_t kFirstSeed = 0x3c074a61;
    const auto big_endian = std::bit_cast<std::array<char, sizeof seed>>(std::byteswap(seed));
    const std::string_view bytes(big_endian.data(), big_endian.size());
    const std::uint32_t low = murmur3(bytes, kFirstSeed);
    state_ = std::uint64_t{murmur3(bytes, low)} << 32U | low;
  }

  std::uint64_t bits(unsigned count) {
    state_ ^= state_ << 21U;
    state_ ^= state_ >> 35U;
    state_ ^= state_ << 4U;
    return state_ & ((std::uint64_t{1} << count) - 1);
  }

  double uniform() {
    const std::uint64_t high = bits(26);
    return static_cast<double>(high << 27U | bits(27)) * 0x1p-53;
  }

  /// Marsaglia's polar method, which makes two at a time.
  double normal() {
    if (const std::optional<double> spare = std::exchange(spare_, std::nullopt)) return *spare;
    for (;;) {
      const double x = 2 * uniform() - 1;
      const double y = 2 * uniform() - 1;
      const double square = x * x + y * y;
      if (square >= 1 || square == 0) continue;
      const double factor = std::sqrt(-2 * std::log(square) / square);
      spare_ = y * factor;
      return x * factor;
    }
  }

 private:
  std::uint64_t state_;
  std::optional<double> spare_;
};

}  // namespace sluice::sql
