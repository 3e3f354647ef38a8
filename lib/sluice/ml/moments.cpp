#include "sluice/ml/moments.hpp"

#include <fmt/format.h>

#include "sluice/ml/kernels.hpp"
#include "sluice/ml/simd/kernel_table.hpp"

namespace sluice::ml {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Of one member's stored values. Each column is shifted by its first, so that a large mean costs no precision.
class ColumnSums {
 public:
  explicit ColumnSums(std::size_t columns)
      : counts_(columns),
        shifts_(columns),
        sums_(columns),
        squares_(columns),
        least_(columns, kInfinity),
        greatest_(columns, -kInfinity) {}

  void add(const BlockView& rows) {
    if (rows.is_sparse()) {
      for (std::size_t r = 0; r < rows.rows; ++r)
        rows.for_each_entry(r, [this](std::size_t c, double value) { add(c, value); });
      return;
    }
    if (counts_.front() == 0) rows.copy_row(0, shifts_);
    for (double& count : counts_) count += static_cast<double>(rows.rows);
    simd::widest().add_to_columns(rows.dense(),
                                  {shifts_.data(), sums_.data(), squares_.data(), least_.data(), greatest_.data()});
  }

  [[nodiscard]] ColumnStats merge(Gang& gang, double rows) && {
    const std::size_t columns = counts_.size();
    std::vector<double> means(columns);
    for (std::size_t c = 0; c < columns; ++c) means[c] = (shifts_[c] * counts_[c] + sums_[c]) / rows;
    gang.all_reduce(std::span(means), Reduce::sum);
    for (std::size_t c = 0; c < columns; ++c) {
      const double gap = shifts_[c] - means[c];
      squares_[c] += gap * (2 * sums_[c] + gap * counts_[c]);
    }
    gang.all_reduce(std::span(squares_), Reduce::sum);
    gang.all_reduce(std::span(counts_), Reduce::sum);
    gang.all_reduce(std::span(least_), Reduce::min);
    gang.all_reduce(std::span(greatest_), Reduce::max);

    for (std::size_t c = 0; c < columns; ++c) {
      if (const double zeros = rows - counts_[c]; zeros > 0) {
        squares_[c] += zeros * means[c] * means[c];
        least_[c] = std::min(least_[c], 0.0);
        greatest_[c] = std::max(greatest_[c], 0.0);
      }
      if (!std::isfinite(squares_[c]))
        throw UsageError(
            fmt::format("values from {} to {} are too large to square; scale them down", least_[c], greatest_[c]));
      const bool constant = least_[c] == greatest_[c];
      squares_[c] = constant ? 0 : std::max(0.0, squares_[c] / rows);
      if (constant) means[c] = least_[c];
    }
    return {std::move(means), std::move(squares_), std::move(least_), std::move(greatest_)};
  }

 private:
  void add(std::size_t c, double value) {
    if (counts_[c]++ == 0) shifts_[c] = value;
    const double shifted = value - shifts_[c];
    sums_[c] += shifted;
    squares_[c] += shifted * shifted;
    least_[c] = std::min(least_[c], value);
    greatest_[c] = std::max(greatest_[c], value);
  }

  std::vector<double> counts_, shifts_, sums_, squares_, least_, greatest_;
};

void add_centred_products(const MemberBlocks& blocks, std::size_t columns, std::span<const double> means,
                          MatrixRef total) {
  Matrix unpacked;
  Matrix centred;
  for_each_tile(blocks, total.columns, [&](const Tile& tile) {
    const MatrixView rows = tile.rows.as_dense(columns, unpacked);
    const MatrixRef out = centred.reshape(rows.rows, means.size());
    for (std::size_t r = 0; r < rows.rows; ++r) {
      for (std::size_t c = 0; c < columns; ++c) out(r, c) = rows(r, c) - means[c];
      if (means.size() > columns) out(r, columns) = tile.labels[r] - means.back();
    }
    add_gram(out, total);
  });
}

/// Only the labels are centred, as the rows would not stay sparse.
void add_sparse_products(const MemberBlocks& blocks, std::size_t columns, std::span<const double> means,
                         MatrixRef total) {
  const bool with_labels = means.size() > columns;
  for (const FeatureBlock& block : blocks)
    for (std::size_t r = 0; r < block.rows; ++r) {
      const auto [indices, values] = block.view().sparse_row(r);
      const double label = with_labels ? block.labels[r] - means.back() : 0;
      for (std::size_t i = 0; i < indices.size(); ++i) {
        const std::span<double> row = total.row(indices[i]);
        for (std::size_t j = i; j < indices.size(); ++j) row[indices[j]] += values[i] * values[j];
        if (with_labels) row.back() += values[i] * label;
      }
      if (with_labels) total(columns, columns) += label * label;
    }
}

}  // namespace

ColumnStats column_stats(Gang& gang, const MemberBlocks& blocks, const Features::Shape& shape) {
  const auto room = gang.reserve(7 * shape.columns * sizeof(double), "the statistics of the columns");
  ColumnSums sums(shape.columns);
  for (const FeatureBlock& block : blocks) sums.add(block.view());
  return std::move(sums).merge(gang, static_cast<double>(shape.rows));
}

ColumnStats label_stats(Gang& gang, const MemberBlocks& blocks, const Features::Shape& shape) {
  ColumnSums sums(1);
  for (const FeatureBlock& block : blocks) sums.add(BlockView::of({block.labels.data(), block.rows, 1}));
  return std::move(sums).merge(gang, static_cast<double>(shape.rows));
}

Matrix covariance(Gang& gang, const MemberBlocks& blocks, const Features::Shape& shape, std::span<const double> means) {
  constexpr std::size_t kDenseSpeedup = 5;  // from one entry in so many, a dense product is the faster
  const bool sparse = shape.entries * kDenseSpeedup < shape.rows * shape.columns;
  Matrix total = Matrix::zeros(means.size(), means.size());
  (sparse ? add_sparse_products : add_centred_products)(blocks, shape.columns, means, total.ref());
  gang.all_reduce(std::span(total.values), Reduce::sum);
  for (std::size_t i = 0; i < total.rows; ++i)
    for (std::size_t j = i; j < total.columns; ++j) {
      const double still_to_centre = sparse && j < shape.columns ? means[i] * means[j] : 0;
      total(j, i) = total(i, j) = total(i, j) / static_cast<double>(shape.rows) - still_to_centre;
    }
  return total;
}

}  // namespace sluice::ml
