// The two halves of a round of Lloyd's algorithm: finding each row's nearest centre, and moving the centres.
#pragma once
#include "sluice/ml/feature_block.hpp"

namespace sluice::ml {

/// For each of some rows.
struct Assignment {
  std::span<const std::uint32_t> centres;  ///< the first of those that are equally near
  std::span<const double> distances;       ///< squared
};

/// A copy of the centres, laid out for dense rows or for sparse ones.
class NearestCentres {
 public:
  NearestCentres(MatrixView centres, bool sparse_rows);

  /// Valid until the next call.
  [[nodiscard]] Assignment find(const BlockView& rows);

 private:
  void find_for_sparse(const BlockView& rows);

  std::vector<double> origin_;
  Matrix centres_;  ///< less the origin for dense rows, and transposed for sparse ones
  std::vector<double> half_norms_;
  std::vector<std::uint32_t> nearest_;
  std::vector<double> distances_;
};

class ClusterTotals {
 public:
  ClusterTotals(std::size_t k, std::size_t columns) : k_(k), columns_(columns), values_(k * columns + k + 1) {}

  /// With no weights, each row counts once.
  void add(const BlockView& rows, const Assignment& assignment, std::span<const double> weights = {});
  /// All of the totals, for adding up those of several members.
  [[nodiscard]] std::span<double> values() { return values_; }

  [[nodiscard]] double weight(std::size_t cluster) const { return values_[k_ * columns_ + cluster]; }
  [[nodiscard]] double inertia() const { return values_.back(); }
  /// An empty cluster keeps its centre.
  [[nodiscard]] Matrix means(Matrix centres) const;

 private:
  std::size_t k_;
  std::size_t columns_;
  std::vector<double> values_;  ///< the sums of the rows, the weights, and the inertia
};

/// It has the same bits on every processor.
[[nodiscard]] double squared_distance(std::span<const double> a, std::span<const double> b);

}  // namespace sluice::ml
