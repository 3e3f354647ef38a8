// Binary files of fixed-size records.
#pragma once
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "sluice/base/function_ref.hpp"
#include "sluice/io/split.hpp"

namespace sluice::io {

/// Cuts between records. Throws FileError for a file that is not a whole number of them, or is named as compressed.
[[nodiscard]] std::vector<Split> plan_record_splits(std::span<const InputFile> files, std::size_t record_size,
                                                    SplitCount count);

/// Passes whole records to `consume` in cache-sized, 64-byte-aligned pieces, and returns the bytes read.
/// A piece lasts only for the call. `consume` may throw anything to stop early.
std::uint64_t read_records(const Split& split, std::size_t record_size,
                           FunctionRef<void(std::span<const std::byte>)> consume);

}  // namespace sluice::io
