// Totals of dense rows, by column and by group.
#pragma once
#include "sluice/ml/simd/vector.hpp"

namespace sluice::ml::simd {
namespace {

inline void add_to_columns(MatrixView rows, const ColumnTotals& totals) {
  constexpr std::size_t kRun = 16;  // rows for each load and store of the totals
  for (std::size_t first = 0; first < rows.rows; first += kRun) {
    const MatrixView run = rows.slice(first, std::min(kRun, rows.rows - first));
    for (std::size_t c = 0; c < rows.columns; c += kLanes) {
      const std::size_t count = rows.columns - c;
      for (std::size_t i = 0; i < kRun * kLanes; i += kPerCacheLine) prefetch(run.data, kRun * (rows.columns + c) + i);
      const Vector shift = load_first(totals.shifts + c, count);
      Vector least = load_first(totals.least + c, count);
      Vector greatest = load_first(totals.greatest + c, count);
      Vector sum = {};
      Vector squares = {};
      for (std::size_t r = 0; r < run.rows; ++r) {
        const Vector value = load_first(&run(r, c), count);
        least = lesser_of(least, value);
        greatest = greater_of(greatest, value);
        sum += value - shift;
        squares += (value - shift) * (value - shift);
      }
      store_first(totals.least + c, count, least);
      store_first(totals.greatest + c, count, greatest);
      store_first(totals.sums + c, count, load_first(totals.sums + c, count) + sum);
      store_first(totals.squares + c, count, load_first(totals.squares + c, count) + squares);
    }
  }
}

inline void add_to_groups(MatrixView rows, const std::uint32_t* groups, MatrixRef totals) {
  for (std::size_t r = 0; r < rows.rows; ++r) add_scaled(totals.row(groups[r]), 1, rows.row(r));
}

}  // namespace
}  // namespace sluice::ml::simd
