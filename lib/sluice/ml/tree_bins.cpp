#include "sluice/ml/tree_bins.hpp"

#include <boost/sort/pdqsort/pdqsort.hpp>
#include <numeric>

#include "sluice/ml/row_choice.hpp"

namespace sluice::ml {
namespace {

/// Enough for 256 rows to a bin.
constexpr std::size_t kSampleRows = 65'536;

using Column = std::vector<double>;

struct Run {
  double value;
  std::size_t count;
};

/// The distinct values of a sample of `size`, of which only those other than 0 are given.
std::vector<Run> runs_of(Column values, std::size_t size) {
  boost::sort::pdqsort_branchless(values.begin(), values.end());
  std::vector<Run> runs;
  for (const double value : values) {
    if (runs.empty() || runs.back().value != value) runs.push_back({value, 0});
    ++runs.back().count;
  }
  if (values.size() < size)
    runs.insert(std::ranges::lower_bound(runs, 0.0, {}, &Run::value), {0, size - values.size()});
  return runs;
}

/// A bin ends once it has its share of the rows that are left, so that a frequent value takes up only one.
Column cuts_of(const std::vector<Run>& runs, std::size_t size, std::size_t bins) {
  Column cuts;
  std::size_t in_bin = 0;
  for (std::size_t i = 0; i + 1 < runs.size() && bins > 1; ++i) {
    in_bin += runs[i].count;
    const bool has_bins_to_spare = runs.size() - i <= bins;
    if (!has_bins_to_spare && std::max(in_bin, runs[i + 1].count) * bins < size) continue;
    const double middle = std::midpoint(runs[i].value, runs[i + 1].value);
    cuts.push_back(middle < runs[i + 1].value ? middle : runs[i].value);
    size -= std::exchange(in_bin, 0);
    --bins;
  }
  return cuts;
}

/// Binary searches side by side, with no branch that depends on a value.
template <std::size_t N>
std::array<std::uint8_t, N> bins_of(std::span<const double> cuts, const double* values, std::size_t stride) {
  std::array<std::uint8_t, N> bins{};
  if (cuts.empty()) return bins;
  std::array<std::size_t, N> low{};
  for (std::size_t length = cuts.size(); length > 1; length -= length / 2) {
    const std::size_t half = length / 2;
    for (std::size_t i = 0; i < N; ++i)
      low[i] += half & -static_cast<std::size_t>(cuts[low[i] + half - 1] < values[i * stride]);
  }
  for (std::size_t i = 0; i < N; ++i)
    bins[i] = static_cast<std::uint8_t>(low[i] + (cuts[low[i]] < values[i * stride] ? 1 : 0));
  return bins;
}

std::uint8_t bin_of(std::span<const double> cuts, double value) { return bins_of<1>(cuts, &value, 0).front(); }

}  // namespace

Cuts find_cuts(Gang& gang, const MemberBlocks& blocks, std::size_t rows, std::size_t columns, std::size_t bins,
               std::uint64_t seed) {
  // Feature f is sorted by member f % members.
  const auto members = static_cast<std::size_t>(gang.size());
  const std::size_t each = ceil_div(columns, members);
  std::vector<std::vector<Column>> samples(members, std::vector<Column>(each));
  std::size_t size = 0;
  for (const FeatureBlock& block : blocks) {
    Random random = random_for(block, seed);
    for (std::size_t r = 0; r < block.rows; ++r) {
      if (random.below(rows) >= kSampleRows) continue;
      ++size;
      block.view().for_each_entry(r, [&](std::size_t feature, double value) {
        if (value != 0) samples[feature % members][feature / members].push_back(value);
      });
    }
  }
  size = gang.all_reduce(size, Reduce::sum);
  samples = gang.all_to_all(samples);

  Cuts own(each);
  for (std::size_t i = 0; i < each; ++i) {
    Column values;
    for (const auto& from_member : samples) values.insert(values.end(), from_member[i].begin(), from_member[i].end());
    own[i] = cuts_of(runs_of(std::move(values), size), size, bins);
  }
  std::vector<Cuts> found = gang.all_gather(own);
  Cuts cuts(columns);
  for (std::size_t f = 0; f < columns; ++f) cuts[f] = std::move(found[f % members][f / members]);
  return cuts;
}

BinnedRows::BinnedRows(const Gang& gang, const MemberBlocks& blocks, Cuts cuts) : cuts_(std::move(cuts)) {
  for (std::size_t f = 0; f < columns(); ++f) first_bins_.push_back(first_bins_.back() + bins(f));
  for (const FeatureBlock& block : blocks) rows_ += block.rows;
  if (!std::in_range<std::uint32_t>(rows_))
    throw UsageError("boosted trees: a slot has 2^32 rows or more; run with more slots");
  charge_ = gang.reserve(2 * rows_ * columns(), "the binned features of boosted trees");
  by_row_.resize_for_overwrite(rows_ * columns());
  by_column_.resize_for_overwrite(rows_ * columns());
  std::size_t first_row = 0;
  for (const FeatureBlock& block : blocks) {
    if (block.view().is_sparse())
      add_sparse(block.view(), first_row);
    else
      add_dense(block.view().dense(), first_row);
    first_row += block.rows;
  }
}

void BinnedRows::add_dense(MatrixView block, std::size_t first_row) {
  constexpr std::size_t kAbreast = 8;
  constexpr std::size_t kRowsInCache = 256;
  for (std::size_t first = 0; first < block.rows; first += kRowsInCache) {
    const std::size_t end = std::min(block.rows, first + kRowsInCache);
    for (std::size_t f = 0; f < block.columns; ++f) {
      const std::span<const double> cuts = cuts_[f];
      std::uint8_t* const down = &by_column_[f * rows_ + first_row];
      std::uint8_t* const across = &by_row_[first_row * block.columns + f];
      std::size_t r = first;
      for (; r + kAbreast <= end; r += kAbreast)
        std::ranges::copy(bins_of<kAbreast>(cuts, &block(r, f), block.columns), down + r);
      for (; r < end; ++r) down[r] = bin_of(cuts, block(r, f));
      for (r = first; r < end; ++r) across[r * block.columns] = down[r];
    }
  }
}

void BinnedRows::add_sparse(const BlockView& block, std::size_t first_row) {
  std::vector<std::uint8_t> zeros(columns());
  for (std::size_t f = 0; f < columns(); ++f) {
    zeros[f] = bin_of(cuts_[f], 0);
    std::fill_n(&by_column_[f * rows_ + first_row], block.rows, zeros[f]);
  }
  for (std::size_t r = 0; r < block.rows; ++r) {
    std::uint8_t* const across = &by_row_[(first_row + r) * columns()];
    std::ranges::copy(zeros, across);
    block.for_each_entry(r, [&](std::size_t f, double value) {
      by_column_[f * rows_ + first_row + r] = across[f] = bin_of(cuts_[f], value);
    });
  }
}

}  // namespace sluice::ml
