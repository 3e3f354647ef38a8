// Sorting by a 64-bit number, which every sort in Sluice comes down to.
#pragma once
#include <cstdint>
#include <span>

#include "sluice/base/function_ref.hpp"

namespace sluice {

struct SortEntry {
  std::uint64_t digit;
  std::uint64_t payload;
};

/// Stable. `scratch` must be as long as `entries`.
void radix_sort(std::span<SortEntry> entries, std::span<SortEntry> scratch);

/// For keys that digits cannot tell apart: a stable sort in which less(a, b) is given two entries' digits.
void sort_entries_by(std::span<SortEntry> entries, FunctionRef<bool(std::size_t, std::size_t)> less);

}  // namespace sluice
