// Byte counts as people write and read them.
#pragma once
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sluice {

inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = 1024 * kKiB;
inline constexpr std::size_t kGiB = 1024 * kMiB;

/// Reads "256M", "1.5g" or "4GiB", as powers of 1024. A unit is required: Slurm reads "256" as megabytes and most
/// other programs as bytes.
[[nodiscard]] std::optional<std::uint64_t> parse_size(std::string_view text);

/// "512 bytes", "1.5 GiB".
[[nodiscard]] std::string format_size(std::uint64_t bytes);

template <class Integer>
[[nodiscard]] constexpr Integer ceil_div(Integer value, Integer divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

[[nodiscard]] constexpr std::size_t round_up(std::size_t value, std::size_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// Where piece `index` starts when `total` items are cut into `pieces` that differ in size by one at most.
[[nodiscard]] constexpr std::uint64_t even_cut(std::uint64_t total, std::uint64_t pieces, std::uint64_t index) {
  return total / pieces * index + total % pieces * index / pieces;
}

}  // namespace sluice
