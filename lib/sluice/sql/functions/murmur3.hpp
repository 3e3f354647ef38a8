// The hash behind Spark's hash(), and behind the seeds of its random numbers.
#pragma once
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace sluice::sql {

/// Spark's Murmur3 differs from the original in mixing the last bytes one by one, with their signs.
[[nodiscard]] inline std::uint32_t murmur3(std::string_view bytes, std::uint32_t hash) {
  const auto mix = [&hash](std::uint32_t word) {
    hash = std::rotl(hash ^ std::rotl(word * 0xCC9E2D51U, 15) * 0x1B873593U, 13) * 5 + 0xE6546B64U;
  };
  std::size_t next = 0;
  for (std::uint32_t word = 0; next + 4 <= bytes.size(); next += 4) {
    std::memcpy(&word, &bytes[next], 4);
    mix(word);
  }
  for (const char byte : bytes.substr(next))
    mix(static_cast<std::uint32_t>(std::int32_t{static_cast<std::int8_t>(byte)}));
  hash ^= static_cast<std::uint32_t>(bytes.size());
  hash = (hash ^ hash >> 16U) * 0x85EBCA6BU;
  hash = (hash ^ hash >> 13U) * 0xC2B2AE35U;
  return hash ^ hash >> 16U;
}

}  // namespace sluice::sql
