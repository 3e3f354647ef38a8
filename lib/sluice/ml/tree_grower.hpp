// Grows one tree on the rows of all members, a level at a time.
#pragma once
#include "sluice/ml/boosted_trees.hpp"
#include "sluice/ml/tree_histogram.hpp"

namespace sluice::ml {

/// A level costs one all-reduce. Of two siblings only the smaller is counted, and the other is what their parent has
/// left. All members then hold the same histograms, and choose the same splits without another word.
class TreeGrower {
 public:
  TreeGrower(Gang& gang, const BinnedRows& binned, const BoostingOptions& options);

  /// Collective. Fits a Newton step to the rows' slopes, whose gradients count `gradient_unit`s, and adds it to
  /// column `score` of `scores`.
  [[nodiscard]] Tree grow(std::span<const Slope> slopes, double gradient_unit, MatrixRef scores, std::size_t score);

 private:
  /// A node that is not yet a leaf or split.
  struct Bud {
    std::uint32_t node;
    std::span<std::uint32_t> rows;       ///< this member's
    SlopeSum total;                      ///< of all members'
    std::span<SlopeSum> histogram = {};  ///< empty if it cannot be split
  };
  struct Split {
    std::uint32_t feature;
    std::uint8_t bin;  ///< the last that goes left
    SlopeSum left;
  };
  /// The histograms of one level.
  struct Pool {
    storage::Charge charge;
    std::vector<SlopeSum> sums;
  };

  /// Zeroed, and valid until the level after the next asks for its own.
  [[nodiscard]] std::span<SlopeSum> histograms(std::size_t depth, std::size_t count);
  /// `children` has two for each of the `parents`' histograms.
  void fill_histograms(std::size_t depth, std::span<Bud> children, std::span<const std::span<SlopeSum>> parents,
                       std::span<const Slope> slopes);
  [[nodiscard]] std::optional<Split> best_split(const Bud& bud) const;
  /// Keeps the order on both sides, and returns how many go left.
  std::size_t partition(std::span<std::uint32_t> rows, const Split& split);
  /// With the penalty, in the Hessian's units.
  [[nodiscard]] double curvature(SlopeSum sum) const { return static_cast<double>(sum.hessian) + penalty_; }

  Gang& gang_;
  const BinnedRows& binned_;
  BoostingOptions options_;
  double penalty_;
  std::size_t bins_;
  HistogramBuilder builder_;
  std::array<Pool, 2> pools_;
  storage::Charge charge_;
  RowVector<std::uint32_t> rows_;
  RowVector<std::uint32_t> right_rows_;
};

}  // namespace sluice::ml
