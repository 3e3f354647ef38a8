// k-means‖ (Bahmani and others, 2012): a few passes sample rows far from those so far, and the sample is clustered.
#pragma once
#include "sluice/ml/features.hpp"
#include "sluice/ml/tiles.hpp"

namespace sluice::ml {

/// Collective. Some centres are the same if fewer than k rows differ.
[[nodiscard]] Matrix parallel_start(Gang& gang, const MemberBlocks& blocks, const Features::Shape& shape, std::size_t k,
                                    std::uint64_t seed);

}  // namespace sluice::ml
