// A member's features, reduced to one byte each for growing trees.
#pragma once
#include "sluice/ml/features.hpp"
#include "sluice/ml/tiles.hpp"

namespace sluice::ml {

/// For each feature, ascending: bin b has the values above cut b - 1, up to and including cut b.
using Cuts = std::vector<std::vector<double>>;

/// Collective. The quantiles of a sample of all `rows`, or a bin for each value if the sample has few enough.
[[nodiscard]] Cuts find_cuts(Gang& gang, const MemberBlocks& blocks, std::size_t rows, std::size_t columns,
                             std::size_t bins, std::uint64_t seed);

/// Holds the bins twice, as a histogram reads all features of some rows, and a split one feature of them.
class BinnedRows {
 public:
  BinnedRows(const Gang& gang, const MemberBlocks& blocks, Cuts cuts);

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return cuts_.size(); }
  [[nodiscard]] const std::uint8_t* row(std::size_t r) const { return by_row_.data() + r * columns(); }
  [[nodiscard]] const std::uint8_t* column(std::size_t c) const { return by_column_.data() + c * rows_; }

  [[nodiscard]] double cut(std::size_t feature, std::size_t bin) const { return cuts_[feature][bin]; }
  /// Where a feature's bins start among those of all features. first_bin(columns()) is their number.
  [[nodiscard]] std::size_t first_bin(std::size_t feature) const { return first_bins_[feature]; }
  [[nodiscard]] std::size_t bins(std::size_t feature) const { return cuts_[feature].size() + 1; }

 private:
  void add_dense(MatrixView block, std::size_t first_row);
  void add_sparse(const BlockView& block, std::size_t first_row);

  Cuts cuts_;
  std::vector<std::size_t> first_bins_{0};
  std::size_t rows_ = 0;
  storage::Charge charge_;
  RowVector<std::uint8_t> by_row_;
  RowVector<std::uint8_t> by_column_;
};

}  // namespace sluice::ml
