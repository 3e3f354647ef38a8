// Snappy decompression, made for Parquet pages.
//
// Snappy turns a column of 64-bit numbers into a literal of a few bytes and a copy of the rest, for each number.
// The library then stalls on every copy, which reads what several stores have just written. Here such a pair is one
// load and one store, which is several times quicker; and this is most of the time of a scan of such columns.
#pragma once
#include <optional>

#include "sluice/sql/sources/parquet_runs.hpp"

namespace sluice::sql {

/// Damaged data throws std::runtime_error from any of these.
[[nodiscard]] std::size_t snappy_size(PageBytes compressed);
/// The data itself, if it could not be compressed and lies there in one piece, as packed indices often do.
[[nodiscard]] std::optional<PageBytes> snappy_literal(PageBytes compressed);
/// `out` has room for snappy_size() and kPagePadding.
void decompress_snappy(PageBytes compressed, std::uint8_t* out);

}  // namespace sluice::sql
