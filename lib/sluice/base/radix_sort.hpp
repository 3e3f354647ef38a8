// Sorting by a 64-bit number, which every sort in Sluice comes down to.
#pragma once
#include <cstdint>
#include <span>

namespace sluice {

struct SortEntry {
  std::uint64_t digit;
  std::uint64_t payload;
};

/// Stable. `scratch` must be as long as `entries`.
void radix_sort(std::span<SortEntry> entries, std::span<SortEntry> scratch);

}  // namespace sluice
