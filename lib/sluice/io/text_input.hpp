// Text files as lines.
#pragma once
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "sluice/base/function_ref.hpp"
#include "sluice/io/split.hpp"

namespace sluice::io {

/// Opens no file. Files named as compressed (.gz, .zst) are not cut.
[[nodiscard]] std::vector<Split> plan_text_splits(std::span<const InputFile> files, SplitCount count);

/// Passes the split's lines to `consume` in batches that are never empty, and returns how many bytes of the files they
/// took up. The views last only for the call. `consume` may throw anything to stop early.
///
/// Lines end at LF, CRLF or CR, or at the end of the file. A leading UTF-8 byte order mark is dropped; all other bytes
/// pass unchecked. gzip and zstd are recognised by content, and read whole by the range that begins at 0.
/// Throws FileError for damaged compressed data, other compression formats, UTF-16 and UTF-32.
std::uint64_t read_lines(const Split& split, FunctionRef<void(std::span<const std::string_view>)> consume);

}  // namespace sluice::io
