// The innermost loops of moving rows.
#pragma once
#include "sluice/sql/columns/vector.hpp"

namespace sluice::sql {

/// to[i] = from[rows[i]], for values of 0, 1, 2, 4, 8 or 16 bytes.
void gather(const void* from, std::size_t width, Selection rows, void* to);

/// The positions of the flags that are 1 and not 0. `out` has room for `size`; returns how many.
std::size_t select_flagged(const std::uint8_t* flags, std::size_t size, std::uint32_t* out);

}  // namespace sluice::sql
