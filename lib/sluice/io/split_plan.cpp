#include "sluice/io/split_plan.hpp"

#include <algorithm>

#include "sluice/base/error.hpp"
#include "sluice/base/units.hpp"
#include "sluice/io/file_format.hpp"

namespace sluice::io {
namespace {
constexpr std::uint64_t kSmallestSplit = kMiB;
constexpr std::uint64_t kLargestSplit = 128 * kMiB;
}  // namespace

std::size_t choose_split_count(std::uint64_t total_bytes, SplitCount count) {
  if (count.exactly.value_or(count.usual) == 0) throw UsageError("input cannot be read in 0 partitions");
  if (count.exactly) return *count.exactly;
  const std::uint64_t fewest = std::max<std::uint64_t>(1, ceil_div(total_bytes, kLargestSplit));
  return std::max(fewest, std::min<std::uint64_t>(count.usual, total_bytes / kSmallestSplit));
}

std::vector<Split> plan_splits(std::span<const InputFile> files, std::size_t unit, SplitCount count) {
  std::uint64_t total = 0;
  for (const InputFile& file : files) total += file.size;
  std::vector<Split> splits(choose_split_count(total, count));

  std::size_t current = 0;
  // Moves on to the split that holds `position`, and returns where that split ends.
  const auto advance_to = [&](std::uint64_t position) {
    for (;; ++current) {
      const std::uint64_t end = even_cut(total / unit, splits.size(), current + 1) * unit;
      if (position < end) return end;
    }
  };

  std::uint64_t file_start = 0;
  for (const InputFile& file : files) {
    if (file.size > 0 && is_named_as_compressed(file.path)) {
      // Placing it by its middle gives files of about equal size a split each.
      advance_to(file_start + file.size / 2);
      splits[current].push_back({file, 0, file.size});
    } else {
      for (std::uint64_t begin = 0; begin < file.size;) {
        const std::uint64_t end = std::min(file.size, advance_to(file_start + begin) - file_start);
        splits[current].push_back({file, begin, end});
        begin = end;
      }
    }
    file_start += file.size;
  }

  if (!count.exactly && total > 0) std::erase_if(splits, [](const Split& split) { return split.empty(); });
  return splits;
}

}  // namespace sluice::io
