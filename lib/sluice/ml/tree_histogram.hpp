// Sums of the loss's derivatives by feature and bin.
// They are integers, which add up exactly in any order: a tree's splits do not depend on how the rows are spread.
#pragma once
#include "sluice/ml/tree_bins.hpp"

namespace sluice::ml {

/// One row's derivatives, in units that bring the first within ±2^30 and the second within [0, 2^24].
struct Slope {
  static constexpr int kGradientBits = 30;
  static constexpr int kHessianBits = 24;

  std::int32_t gradient;
  std::int32_t hessian;
};

struct SlopeSum {
  std::int64_t gradient = 0;
  std::int64_t hessian = 0;
  std::int64_t rows = 0;

  friend SlopeSum operator+(SlopeSum a, SlopeSum b) {
    return {a.gradient + b.gradient, a.hessian + b.hessian, a.rows + b.rows};
  }
  friend SlopeSum operator-(SlopeSum a, SlopeSum b) {
    return {a.gradient - b.gradient, a.hessian - b.hessian, a.rows - b.rows};
  }
};

class HistogramBuilder {
 public:
  explicit HistogramBuilder(const BinnedRows& binned);

  /// Adds the slopes of `rows`, which should ascend, to a sum for each bin of each feature.
  void add(std::span<const std::uint32_t> rows, std::span<const Slope> slopes, std::span<SlopeSum> histogram);

 private:
  /// The gradient, then the Hessian with the count of rows in its low bits: a row costs a feature one 16-byte addition.
  using Cell [[gnu::vector_size(16)]] = std::uint64_t;
  /// Not a power of two, or the features' first bins would all compete for one set of the cache.
  struct Cells {
    Cell of_bin[260];
  };

  void count(std::span<const std::uint32_t> rows, const Slope* slopes, std::size_t first_feature, std::size_t features);
  /// Leaves the cells at zero.
  void drain(std::size_t first_feature, std::size_t features, std::span<SlopeSum> histogram);

  const BinnedRows& binned_;
  std::vector<Cells> cells_;
};

/// Collective: makes each the total over all members.
void sum_over_gang(Gang& gang, std::span<SlopeSum> sums);

}  // namespace sluice::ml
