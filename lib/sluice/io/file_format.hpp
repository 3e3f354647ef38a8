// Tells what a file holds from its name or its first bytes.
#pragma once
#include <cstddef>
#include <string_view>

#include "sluice/io/output.hpp"

namespace sluice::io {

/// How many of a file's first bytes the functions below need, if it has that many.
inline constexpr std::size_t kSignatureSize = 10;

/// "", ".gz" or ".zst".
[[nodiscard]] std::string_view extension_of(Compression compression);

[[nodiscard]] bool is_named_as_compressed(std::string_view path);

[[nodiscard]] Compression compression_of(std::string_view first_bytes);

/// Throws FileError, with the remedy, if the bytes begin a format that would be misread as lines of text.
void refuse_unless_text(std::string_view first_bytes, std::string_view path);

}  // namespace sluice::io
