#include "sluice/ml/tree_grower.hpp"

#include <numeric>

namespace sluice::ml {
namespace {

constexpr double kHessianOfOne = 1U << Slope::kHessianBits;
/// A leaf with less has rows that are all but certain, and its Newton step would be wild.
constexpr auto kLeastHessian = static_cast<std::int64_t>(1e-3 * kHessianOfOne);
/// A split must gain more than rounding could.
constexpr double kLeastGain = 1 + 1e-12;

}  // namespace

TreeGrower::TreeGrower(Gang& gang, const BinnedRows& binned, const BoostingOptions& options)
    : gang_(gang),
      binned_(binned),
      options_(options),
      penalty_(options.penalty * kHessianOfOne),
      bins_(binned.first_bin(binned.columns())),
      builder_(binned),
      charge_(gang.reserve(2 * binned.rows() * sizeof(std::uint32_t), "the rows of a tree's nodes")) {
  rows_.resize_for_overwrite(binned.rows());
  right_rows_.resize_for_overwrite(binned.rows());
}

Tree TreeGrower::grow(std::span<const Slope> slopes, double gradient_unit, MatrixRef scores, std::size_t score) {
  std::iota(rows_.begin(), rows_.end(), 0);
  const std::span<SlopeSum> root = histograms(0, 1);
  builder_.add(rows_.span(), slopes, root);
  sum_over_gang(gang_, root);

  Tree tree(1);
  const auto first_feature = root.first(binned_.bins(0));
  std::vector<Bud> level{
      {0, rows_.span(), std::accumulate(first_feature.begin(), first_feature.end(), SlopeSum()), root}};
  for (std::size_t depth = 1; !level.empty(); ++depth) {
    std::vector<Bud> children;
    std::vector<std::span<SlopeSum>> parents;
    for (const Bud& bud : level) {
      if (const std::optional<Split> split = best_split(bud)) {
        const auto left = static_cast<std::uint32_t>(tree.size());
        tree.resize(left + 2);
        tree[bud.node] = {split->feature, left, binned_.cut(split->feature, split->bin)};
        const std::size_t going_left = partition(bud.rows, *split);
        children.push_back({left, bud.rows.first(going_left), split->left});
        children.push_back({left + 1, bud.rows.subspan(going_left), bud.total - split->left});
        parents.push_back(bud.histogram);
      } else if (bud.total.hessian >= kLeastHessian) {
        const double step =
            -static_cast<double>(bud.total.gradient) / curvature(bud.total) * kHessianOfOne * gradient_unit;
        const double value = tree[bud.node].value = options_.learning_rate * step;
        for (const std::uint32_t row : bud.rows) scores(row, score) += value;
      }
    }
    if (depth < options_.depth && !children.empty()) fill_histograms(depth, children, parents, slopes);
    level = std::move(children);
  }
  return tree;
}

std::span<SlopeSum> TreeGrower::histograms(std::size_t depth, std::size_t count) {
  Pool& pool = pools_[depth % 2];
  if (count * bins_ > pool.sums.capacity()) {
    pool = {};
    pool.charge = gang_.reserve(count * bins_ * sizeof(SlopeSum), "the histograms of a tree's level");
  }
  pool.sums.assign(count * bins_, {});
  return pool.sums;
}

void TreeGrower::fill_histograms(std::size_t depth, std::span<Bud> children,
                                 std::span<const std::span<SlopeSum>> parents, std::span<const Slope> slopes) {
  const std::size_t pairs = parents.size();
  const std::span<SlopeSum> all = histograms(depth, 2 * pairs);
  const auto smaller = [&](std::size_t pair) {
    return 2 * pair + (children[2 * pair + 1].total.rows < children[2 * pair].total.rows ? 1 : 0);
  };
  for (std::size_t pair = 0; pair < pairs; ++pair) {
    Bud& counted = children[smaller(pair)];
    counted.histogram = all.subspan(pair * bins_, bins_);
    builder_.add(counted.rows, slopes, counted.histogram);
  }
  sum_over_gang(gang_, all.first(pairs * bins_));
  for (std::size_t pair = 0; pair < pairs; ++pair) {
    Bud& sibling = children[smaller(pair) ^ 1U];
    sibling.histogram = all.subspan((pairs + pair) * bins_, bins_);
    std::ranges::transform(parents[pair], children[smaller(pair)].histogram, sibling.histogram.begin(), std::minus());
  }
}

std::optional<TreeGrower::Split> TreeGrower::best_split(const Bud& bud) const {
  const auto least_rows = static_cast<std::int64_t>(options_.min_leaf_rows);
  if (bud.histogram.empty() || bud.total.rows < 2 * least_rows || bud.total.hessian < 2 * kLeastHessian)
    return std::nullopt;
  const auto is_enough = [least_rows](SlopeSum sum) { return sum.rows >= least_rows && sum.hessian >= kLeastHessian; };
  const auto merit = [this](SlopeSum sum) {
    const auto gradient = static_cast<double>(sum.gradient);
    return gradient * gradient / curvature(sum);
  };

  std::optional<Split> best;
  double best_merit = merit(bud.total) * kLeastGain;
  for (std::uint32_t feature = 0; feature < binned_.columns(); ++feature) {
    const auto sums = bud.histogram.subspan(binned_.first_bin(feature), binned_.bins(feature));
    SlopeSum left;
    for (std::size_t bin = 0; bin < sums.size(); ++bin) {
      left = left + sums[bin];
      if (!is_enough(bud.total - left)) break;
      if (!is_enough(left)) continue;
      const double both = merit(left) + merit(bud.total - left);
      if (both <= best_merit) continue;
      best_merit = both;
      best = {feature, static_cast<std::uint8_t>(bin), left};
    }
  }
  return best;
}

std::size_t TreeGrower::partition(std::span<std::uint32_t> rows, const Split& split) {
  const std::uint8_t* const bins = binned_.column(split.feature);
  const std::uint8_t last_left = split.bin;
  std::uint32_t* const right = right_rows_.data();
  std::size_t lefts = 0;
  // Writing each row to both sides costs less than a branch that cannot be predicted.
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::uint32_t row = rows[i];
    rows[lefts] = row;
    right[i - lefts] = row;
    lefts += bins[row] <= last_left ? 1 : 0;
  }
  std::copy_n(right, rows.size() - lefts, rows.data() + lefts);
  return lefts;
}

}  // namespace sluice::ml
