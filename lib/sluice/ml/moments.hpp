// Means, variances and covariances of a gang's rows. Each function is collective, takes one pass over the rows, and
// gives all members the same bits. Variances are divided by the number of rows.
#pragma once
#include "sluice/ml/features.hpp"
#include "sluice/ml/tiles.hpp"

namespace sluice::ml {

/// A constant column has a variance of exactly 0.
struct ColumnStats {
  std::vector<double> means;
  std::vector<double> variances;
  std::vector<double> least;
  std::vector<double> greatest;
};

/// Throws a UsageError if a variance overflows.
[[nodiscard]] ColumnStats column_stats(Gang& gang, const MemberBlocks& blocks, const Features::Shape& shape);
/// Of the labels, as a single column.
[[nodiscard]] ColumnStats label_stats(Gang& gang, const MemberBlocks& blocks, const Features::Shape& shape);

/// Up to this width, one pass for the covariances costs less than the passes of an iterative method.
inline constexpr std::size_t kMostColumnsForCovariance = 1024;

/// If there is one mean more than there are columns, the labels count as a last column.
[[nodiscard]] Matrix covariance(Gang& gang, const MemberBlocks& blocks, const Features::Shape& shape,
                                std::span<const double> means);

}  // namespace sluice::ml
