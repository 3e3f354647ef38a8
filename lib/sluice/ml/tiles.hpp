// Passing over a gang member's rows in runs that stay in the processor's cache.
#pragma once
#include <algorithm>

#include "sluice/ml/feature_block.hpp"
#include "sluice/rdd/gang_rows.hpp"

namespace sluice::ml {

using MemberBlocks = GangRows<FeatureBlock>;

struct Tile {
  BlockView rows;
  std::span<const double> labels;  ///< empty if the dataset has none
};

/// Calls visit(Tile) for all rows in order. It is to multiply them by a matrix with `outputs` columns, and to read
/// them again afterwards.
template <class Visit>
void for_each_tile(const MemberBlocks& blocks, std::size_t outputs, Visit visit) {
  // A product with a vector is bound by memory and wants its rows in L1; one with a matrix wants many rows in L2.
  constexpr std::size_t kRowsForMatrix = 144;
  constexpr std::size_t kValuesForVector = 1024;
  for (const FeatureBlock& block : blocks) {
    const BlockView all = block.view();
    const std::size_t step = outputs > 1 || all.is_sparse()
                                 ? kRowsForMatrix
                                 : round_up(std::max<std::size_t>(1, kValuesForVector / all.columns), 8);
    for (std::size_t first = 0; first < all.rows; first += step) {
      const std::size_t count = std::min(step, all.rows - first);
      const std::span<const double> labels = block.labels;
      visit(Tile{all.slice(first, count), labels.empty() ? labels : labels.subspan(first, count)});
    }
  }
}

}  // namespace sluice::ml
