// A small random generator whose streams are cheap to start.
#pragma once
#include <cstdint>
#include <limits>

#include "sluice/base/hash.hpp"

namespace sluice {

/// SplitMix64. It is a standard uniform random bit generator, so the distributions of <random> accept it.
class Random {
 public:
  using result_type = std::uint64_t;

  /// Different (seed, stream) pairs give unrelated sequences.
  constexpr explicit Random(std::uint64_t seed, std::uint64_t stream = 0) : state_(mix(mix(seed), stream)) {}

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }
  constexpr result_type operator()() { return mix(state_ += kGoldenRatio); }

  /// Uniform on [0, 1).
  constexpr double uniform() { return static_cast<double>((*this)() >> 11U) * 0x1p-53; }

  /// Uniform on [0, bound), with a bias below bound / 2^64.
  constexpr std::uint64_t below(std::uint64_t bound) {
    return static_cast<std::uint64_t>((static_cast<__uint128_t>((*this)()) * bound) >> 64U);
  }

 private:
  std::uint64_t state_;
};

}  // namespace sluice
