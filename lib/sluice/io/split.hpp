// The share of the input that one task reads.
#pragma once
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "sluice/io/file_list.hpp"

namespace sluice::io {

/// The rows of `file` whose first byte lies in [begin, end).
struct FileRange {
  InputFile file;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

/// Reading a plan's splits one after another gives every row once, in the order of the files.
using Split = std::vector<FileRange>;

/// How many splits to plan. There is always at least one.
struct SplitCount {
  /// Gives just this many, some of which may be empty.
  std::optional<std::size_t> exactly = std::nullopt;
  /// Otherwise the count is as near to this as keeps splits between 1 MiB and 128 MiB, so it depends on the data alone.
  std::size_t usual = 64;
};

}  // namespace sluice::io
