// Hash functions. They give the same value on every rank and in every run.
#pragma once
#include <cstddef>
#include <cstdint>

namespace sluice {

inline constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15ULL;

/// A bijection in which every bit of the result depends on every bit of `x`.
[[nodiscard]] constexpr std::uint64_t mix(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xBF58476D1CE4E5B9ULL;
  x = (x ^ (x >> 27U)) * 0x94D049BB133111EBULL;
  return x ^ (x >> 31U);
}

/// Folds `next` into `seed`; the order matters.
[[nodiscard]] constexpr std::uint64_t mix(std::uint64_t seed, std::uint64_t next) {
  return mix((seed + 1) * kGoldenRatio + next);
}

[[nodiscard, gnu::pure]] std::uint64_t hash_bytes(const void* data, std::size_t size) noexcept;

/// Maps a hash evenly onto [0, count), by its upper half.
[[nodiscard]] constexpr std::uint32_t scale_hash(std::uint64_t hash, std::uint32_t count) {
  return static_cast<std::uint32_t>(((hash >> 32U) * count) >> 32U);
}

}  // namespace sluice
