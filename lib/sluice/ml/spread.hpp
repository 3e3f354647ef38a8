// Evens out the partitions of text that could not be cut, such as a compressed file.
#pragma once
#include "sluice/ml/features.hpp"

namespace sluice::ml {

/// The same rows in the same order. If one partition has far more than its share, so that a single slot would do most
/// of every fit, they are shuffled into even ones: `partitions`, or by default as many as their size warrants.
[[nodiscard]] Features spread_evenly(const Context& context, Features features, Context::Count partitions);

}  // namespace sluice::ml
