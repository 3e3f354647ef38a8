#include "sluice/ml/tree_histogram.hpp"

namespace sluice::ml {
namespace {

constexpr unsigned kCountBits = 20;
/// So that neither the count nor the Hessian above it overflows.
constexpr std::size_t kRowsAtOnce = std::size_t{1} << (kCountBits - 1);
static_assert(Slope::kHessianBits + 2 * kCountBits <= 64);
/// Their cells fit in the second-level cache.
constexpr std::size_t kFeaturesAtOnce = 64;

}  // namespace

HistogramBuilder::HistogramBuilder(const BinnedRows& binned)
    : binned_(binned), cells_(std::min(kFeaturesAtOnce, binned.columns())) {}

void HistogramBuilder::add(std::span<const std::uint32_t> rows, std::span<const Slope> slopes,
                           std::span<SlopeSum> histogram) {
  for (std::size_t first = 0; first < rows.size(); first += kRowsAtOnce) {
    for (std::size_t feature = 0; feature < binned_.columns(); feature += kFeaturesAtOnce) {
      const std::size_t features = std::min(kFeaturesAtOnce, binned_.columns() - feature);
      count(rows.subspan(first, std::min(kRowsAtOnce, rows.size() - first)), slopes.data(), feature, features);
      drain(feature, features, histogram);
    }
  }
}

void HistogramBuilder::count(std::span<const std::uint32_t> rows, const Slope* slopes, std::size_t first_feature,
                             std::size_t features) {
  constexpr std::size_t kRowsAhead = 16;
  const std::uint8_t* const all_bins = binned_.row(0) + first_feature;
  const std::size_t stride = binned_.columns();
  Cells* const cells = cells_.data();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::uint32_t ahead = rows[std::min(i + kRowsAhead, rows.size() - 1)];
    __builtin_prefetch(all_bins + ahead * stride);
    __builtin_prefetch(all_bins + ahead * stride + features - 1);
    __builtin_prefetch(slopes + ahead);

    const Slope slope = slopes[rows[i]];
    const Cell step{static_cast<std::uint64_t>(std::int64_t{slope.gradient}),
                    static_cast<std::uint64_t>(slope.hessian) << kCountBits | 1U};
    const std::uint8_t* const bins = all_bins + rows[i] * stride;
#pragma GCC unroll 8
    for (std::size_t f = 0; f < features; ++f) cells[f].of_bin[bins[f]] += step;
  }
}

void HistogramBuilder::drain(std::size_t first_feature, std::size_t features, std::span<SlopeSum> histogram) {
  for (std::size_t f = 0; f < features; ++f) {
    const auto sums = histogram.subspan(binned_.first_bin(first_feature + f), binned_.bins(first_feature + f));
    for (std::size_t bin = 0; bin < sums.size(); ++bin) {
      const Cell cell = cells_[f].of_bin[bin];
      cells_[f].of_bin[bin] = Cell{};
      sums[bin] =
          sums[bin] + SlopeSum{static_cast<std::int64_t>(cell[0]), static_cast<std::int64_t>(cell[1] >> kCountBits),
                               static_cast<std::int64_t>(cell[1] % (1U << kCountBits))};
    }
  }
}

void sum_over_gang(Gang& gang, std::span<SlopeSum> sums) {
  gang.all_reduce(std::span(reinterpret_cast<std::int64_t*>(sums.data()), sums.size_bytes() / sizeof(std::int64_t)),
                  Reduce::sum);
}

}  // namespace sluice::ml
