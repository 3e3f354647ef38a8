#include "sluice/base/radix_sort.hpp"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

namespace sluice {
namespace {

constexpr std::size_t kInsertionLimit = 24;
constexpr int kMostBits = 16;  // beyond this, the counters and the scattered writes fall out of the cache

/// Linear when no entry is far from its place. `from` and `to` may be the same.
void insertion_sort(std::span<const SortEntry> from, SortEntry* to) {
  for (std::size_t i = 0; i < from.size(); ++i) {
    const SortEntry entry = from[i];
    std::size_t at = i;
    for (; at > 0 && to[at - 1].digit > entry.digit; --at) to[at] = to[at - 1];
    to[at] = entry;
  }
}

}  // namespace

// One pass spreads the entries over about as many bins as there are entries, by the leading bits of the range that
// they really span. Only crowded bins need another.
void radix_sort(std::span<SortEntry> entries, std::span<SortEntry> scratch) {
  if (entries.size() <= kInsertionLimit) {
    insertion_sort(entries, entries.data());
    return;
  }
  if (std::ranges::is_sorted(entries, {}, &SortEntry::digit)) return;

  std::uint64_t least = entries.front().digit;
  std::uint64_t most = least;
  for (const SortEntry& entry : entries) {
    least = std::min(least, entry.digit);
    most = std::max(most, entry.digit);
  }
  const int bits = std::min(kMostBits, static_cast<int>(std::bit_width(entries.size())));
  const auto shift = static_cast<unsigned>(std::max(0, static_cast<int>(std::bit_width(most - least)) - bits));
  const auto bin_of = [=](const SortEntry& entry) { return (entry.digit - least) >> shift; };

  std::vector<std::size_t> next(((most - least) >> shift) + 1);
  for (const SortEntry& entry : entries) ++next[bin_of(entry)];
  std::vector<std::span<SortEntry>> crowded;
  std::size_t start = 0;
  for (std::size_t& bin : next) {
    const std::size_t count = std::exchange(bin, start);
    if (count > kInsertionLimit) crowded.push_back(scratch.subspan(start, count));
    start += count;
  }
  for (const SortEntry& entry : entries) scratch[next[bin_of(entry)]++] = entry;

  for (const auto bin : crowded)
    radix_sort(bin, entries.subspan(static_cast<std::size_t>(bin.data() - scratch.data()), bin.size()));
  insertion_sort(scratch.first(entries.size()), entries.data());
}

void sort_entries_by(std::span<SortEntry> entries, FunctionRef<bool(std::size_t, std::size_t)> less) {
  std::ranges::stable_sort(entries, less, &SortEntry::digit);
}

}  // namespace sluice
