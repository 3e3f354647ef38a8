// Choosing rows from all over a gang, in ways that do not depend on how many members it has.
#pragma once
#include "sluice/base/random.hpp"
#include "sluice/ml/tiles.hpp"
#include "sluice/rdd/gang.hpp"

namespace sluice::ml {

/// A stream that depends only on the seed and on where the block lies in its dataset.
[[nodiscard]] inline Random random_for(const FeatureBlock& block, std::uint64_t seed) {
  return Random(mix(seed, block.partition), block.first_row);
}

/// Collective: all members' `own` rows, in order and with no labels.
[[nodiscard]] FeatureBlock gather_rows(Gang& gang, const FeatureBlock& own);

/// Collective: the `count` rows with the greatest keys, in the dataset's order. keys_of(block) has one for each row.
[[nodiscard]] FeatureBlock top_rows(Gang& gang, const MemberBlocks& blocks, std::size_t count,
                                    FunctionRef<std::span<const double>(const FeatureBlock&)> keys_of);

/// Collective: `count` different rows, each as likely as any other.
[[nodiscard]] FeatureBlock random_rows(Gang& gang, const MemberBlocks& blocks, std::size_t count, std::uint64_t seed);

/// The rows as a matrix of that width.
[[nodiscard]] Matrix to_matrix(const BlockView& rows, std::size_t columns);

}  // namespace sluice::ml
