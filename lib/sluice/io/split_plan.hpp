// Decides how many splits there are, and where files are cut.
#pragma once
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "sluice/io/split.hpp"

namespace sluice::io {

/// How many splits `count` asks for when the input has `total_bytes`.
[[nodiscard]] std::size_t choose_split_count(std::uint64_t total_bytes, SplitCount count);

/// Lays the files end to end and cuts them into even shares, at multiples of `unit`, which must divide every size.
/// Files named as compressed stay whole, and empty files are left out.
[[nodiscard]] std::vector<Split> plan_splits(std::span<const InputFile> files, std::size_t unit, SplitCount count);

}  // namespace sluice::io
