// A random order of rows that every member can work out for its own.
#pragma once
#include <bit>
#include <cstdint>

#include "sluice/base/hash.hpp"

namespace sluice::ml {

/// A random permutation of [0, size) that takes no memory: a Feistel network, repeated until it lands in range.
struct Shuffle {
  std::uint64_t size;
  std::uint64_t seed;

  [[nodiscard]] std::uint64_t place_of(std::uint64_t index) const {
    constexpr std::uint64_t kRounds = 6;
    const auto half = static_cast<unsigned>(std::bit_width(size) + 1) / 2;
    const std::uint64_t mask = (std::uint64_t{1} << half) - 1;
    do {
      for (std::uint64_t round = 0; round < kRounds; ++round) {
        const std::uint64_t low = index & mask;
        index = (low << half) | ((index >> half) ^ (mix(seed + round, low) & mask));
      }
    } while (index >= size);
    return index;
  }
};

}  // namespace sluice::ml
