// Batches of long strings or lists, cut down to what an operator can take at once.
#pragma once
#include "sluice/sql/columns/rearrange.hpp"

namespace sluice::sql {

/// Passes on the rows in order, in slices of one row or of a small share of `limit`, the bytes that a table may hold.
inline void in_slices(const Batch& batch, std::size_t limit, BatchSink sink) {
  if (batch.rows <= 1 || bytes_of(batch) <= limit / 4) return sink(batch);
  const std::size_t half = batch.rows / 2;
  in_slices(slice(batch, 0, half), limit, sink);
  in_slices(slice(batch, half, batch.rows - half), limit, sink);
}

}  // namespace sluice::sql
