#include "sluice/ml/feature_block.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "sluice/base/error.hpp"

namespace sluice::ml {
namespace {

// A block is large enough that its own cost is nothing, and small enough to be a batch of one row.
constexpr std::size_t kBlockValues = std::size_t{1} << 17;
constexpr std::size_t kBlockRows = 4096;

/// With no branch for each value, so that it is vectorised.
bool all_finite(std::span<const double> values) {
  double zero = 0;
#pragma omp simd reduction(+ : zero)
  for (std::size_t i = 0; i < values.size(); ++i) zero += values[i] * 0;
  return zero == 0;
}

}  // namespace

void BlockView::copy_row(std::size_t r, std::span<double> out) const {
  if (is_sparse()) std::ranges::fill(out, 0.0);
  for_each_entry(r, [out](std::size_t column, double value) { out[column] = value; });
}

MatrixView BlockView::as_dense(std::size_t width, Matrix& scratch) const {
  if (!is_sparse()) return dense();
  scratch.reshape(rows, width);
  for (std::size_t r = 0; r < rows; ++r) copy_row(r, scratch.row(r));
  return scratch.view();
}

void FeatureBlock::append(std::span<const double> row) {
  columns = row.size();
  values.insert(values.end(), row.begin(), row.end());
  ++rows;
}

void FeatureBlock::append(SparseRow row) {
  if (starts.empty()) starts.push_back(0);
  if (!row.indices.empty()) columns = std::max(columns, std::size_t{row.indices.back()} + 1);
  indices.insert(indices.end(), row.indices.begin(), row.indices.end());
  values.insert(values.end(), row.values.begin(), row.values.end());
  starts.push_back(static_cast<std::uint32_t>(values.size()));
  ++rows;
}

void FeatureBlock::append(const BlockView& from, std::size_t r) {
  from.is_sparse() ? append(from.sparse_row(r)) : append(from.dense().row(r));
}

BlockBuilder::BlockBuilder(std::size_t partition, Take take) : take_(std::move(take)), block_{.partition = partition} {}

void BlockBuilder::add(std::span<const double> row, std::optional<double> label) {
  begin_row(false, label);
  if (row.empty()) refuse("has no features");
  if (block_.columns != 0 && row.size() != block_.columns)
    refuse(fmt::format("has {} features, but the rows before it have {}", row.size(), block_.columns));
  check_values(row, {});
  if (block_.rows == 0) block_.values.reserve(row.size() * std::min(kBlockRows, kBlockValues / row.size() + 1));
  block_.append(row);
  end_row(label);
}

void BlockBuilder::add(SparseRow row, std::optional<double> label) {
  begin_row(true, label);
  if (row.indices.size() != row.values.size())
    refuse(fmt::format("has {} indices, but {} values", row.indices.size(), row.values.size()));
  if (const auto at = std::ranges::adjacent_find(row.indices, std::greater_equal()); at != row.indices.end())
    refuse(fmt::format("has index {} after {}; indices must ascend", at[1], at[0]));
  check_values(row.values, row.indices);
  block_.append(row);
  end_row(label);
}

void BlockBuilder::add(const BlockView& from, std::size_t r, std::optional<double> label) {
  from.is_sparse() ? add(from.sparse_row(r), label) : add(from.dense().row(r), label);
}

void BlockBuilder::finish() {
  if (block_.rows == 0) return;
  block_.values.shrink_to_fit();
  block_.indices.shrink_to_fit();
  block_.starts.shrink_to_fit();
  block_.labels.shrink_to_fit();
  FeatureBlock next{.partition = block_.partition,
                    .first_row = block_.first_row + block_.rows,
                    .columns = sparse_ ? 0 : block_.columns};
  take_(std::exchange(block_, std::move(next)));
}

void BlockBuilder::begin_row(bool sparse, std::optional<double> label) {
  if (block_.first_row + block_.rows == 0) {
    sparse_ = sparse;
    labelled_ = label.has_value();
  }
  if (sparse != sparse_) refuse(sparse ? "is sparse, unlike those before it" : "is dense, unlike those before it");
  if (label.has_value() != labelled_)
    refuse(label ? "has a label, unlike those before it" : "has no label, unlike those before it");
  if (label && !std::isfinite(*label)) refuse(fmt::format("has the label {}; labels must be finite", *label));
}

void BlockBuilder::check_values(std::span<const double> values, std::span<const std::uint32_t> indices) const {
  if (all_finite(values)) return;
  const auto at = std::ranges::find_if(values, [](double value) { return !std::isfinite(value); }) - values.begin();
  refuse(fmt::format("has {} in column {}; drop such rows or fill in their values first",
                     std::isnan(values[at]) ? "NaN" : "an infinite value", indices.empty() ? at : indices[at]));
}

void BlockBuilder::end_row(std::optional<double> label) {
  if (label) block_.labels.push_back(*label + 0.0);  // -0 becomes 0
  if (block_.rows == kBlockRows || block_.values.size() > kBlockValues) finish();
}

void BlockBuilder::refuse(std::string_view fault) const {
  throw UsageError(fmt::format("row {} of partition {} {}", block_.first_row + block_.rows, block_.partition, fault));
}

}  // namespace sluice::ml
