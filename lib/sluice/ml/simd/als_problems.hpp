// The small least-squares problems that make up half a round of ALS: one for each user, or for each item.
#pragma once
#include <cstdint>
#include <span>

#include "sluice/ml/matrix.hpp"

namespace sluice::ml::simd {

/// A rating, as one of its two ends sees it.
struct AlsLink {
  std::uint32_t other;  ///< a row of the table
  float value;
};

struct AlsProblems {
  /// Zeros that follow the table's last row, so that every row can be read in whole vectors.
  static constexpr std::size_t kTableSlack = 8;

  std::span<const std::size_t> starts;  ///< where each problem's links begin, and the last one's end
  std::span<const AlsLink> links;
  const float* table;  ///< the other side's factors
  MatrixView unrated;  ///< what each normal matrix starts as, on and above the diagonal; its size is the rank
  double penalty;
  double alpha;  ///< 0 for explicit ratings
};

}  // namespace sluice::ml::simd
