// Fitting boosted trees.
#include "sluice/ml/boosted_trees.hpp"

#include <numeric>

#include "sluice/ml/fit_loop.hpp"
#include "sluice/ml/option_checks.hpp"
#include "sluice/ml/tree_grower.hpp"

namespace sluice::ml {
namespace {

constexpr std::string_view kBoostingName = "boosted trees";

/// Collective. The best constant scores.
std::vector<double> baseline_of(Gang& gang, const MemberBlocks& blocks, const Objective& objective, std::size_t rows) {
  std::vector<double> totals(std::max<std::size_t>(1, objective.classes.size()));
  std::vector<std::uint32_t> indices;
  for (const FeatureBlock& block : blocks) {
    if (objective.is_regression()) {
      totals[0] += std::reduce(block.labels.begin(), block.labels.end());
    } else {
      indices.resize(block.rows);
      class_indices(objective.classes, block.labels, indices);
      for (const std::uint32_t index : indices) ++totals[index];
    }
  }
  gang.all_reduce(std::span(totals), Reduce::sum);
  if (objective.is_regression()) return {totals[0] / static_cast<double>(rows)};
  if (totals.size() == 2) return {std::log(totals[1] / totals[0])};
  for (double& total : totals) total = std::log(total / static_cast<double>(rows));
  return totals;
}

/// The scores of a member's rows under the trees so far, and the loss's derivatives there.
class Standing {
 public:
  Standing(Gang& gang, const MemberBlocks& blocks, std::size_t rows, const BoostedTrees& model)
      : gang_(gang),
        blocks_(blocks),
        objective_(model.objective),
        rows_(rows),
        charge_(gang.reserve(rows * objective_.scores() * (sizeof(double) + sizeof(Slope)),
                             "the scores of boosted trees")) {
    scores_.reserve(rows * objective_.scores());
    for (const FeatureBlock& block : blocks) scores_.append(model.scores(block.view()).values);
    slopes_.resize_for_overwrite(scores_.size());
  }

  [[nodiscard]] MatrixRef scores() const { return {scores_.data(), rows_, objective_.scores()}; }
  [[nodiscard]] std::span<const Slope> slopes(std::size_t score) const {
    return slopes_.span().subspan(score * rows_, rows_);
  }
  [[nodiscard]] double gradient_unit() const { return gradient_unit_; }

  /// Collective. Brings the slopes up to date with the scores, and returns the loss of all members' rows.
  double differentiate() {
    gradient_unit_ = std::ldexp(objective_.is_regression() ? bound_on_residuals() : 1, -Slope::kGradientBits);
    double loss = 0;
    std::size_t first = 0;
    Matrix gradients;
    for (const FeatureBlock& block : blocks_) {
      std::ranges::copy(scores().slice(first, block.rows).all(),
                        gradients.reshape(block.rows, objective_.scores()).data);
      loss += objective_.differentiate(gradients.ref(), block.labels);
      for (std::size_t score = 0; score < gradients.columns; ++score)
        quantise(gradients.view(), score, &slopes_[score * rows_ + first]);
      first += block.rows;
    }
    return gang_.all_reduce(loss, Reduce::sum);
  }

 private:
  /// A power of two, so that dividing by it is exact.
  double bound_on_residuals() {
    double greatest = 1e-150;
    const double* score = scores_.data();
    for (const FeatureBlock& block : blocks_)
      for (const double label : block.labels) greatest = std::max(greatest, std::abs(*score++ - label));
    greatest = gang_.all_reduce(greatest, Reduce::max);
    if (greatest > 1e150)
      throw UsageError("boosted trees: the errors are too great to square; scale the labels, or lower learning_rate");
    return std::ldexp(2.0, std::ilogb(greatest));
  }

  void quantise(MatrixView gradients, std::size_t score, Slope* out) const {
    constexpr double kHessianOfOne = 1U << Slope::kHessianBits;
    const double per_unit = 1 / gradient_unit_;
    const bool is_regression = objective_.is_regression();
    for (std::size_t r = 0; r < gradients.rows; ++r) {
      const double gradient = gradients(r, score);
      // A class's gradient is p or p - 1, and its Hessian p · (1 - p).
      const double hessian = is_regression ? 1 : std::abs(gradient) * (1 - std::abs(gradient));
      out[r] = {static_cast<std::int32_t>(gradient * per_unit), static_cast<std::int32_t>(hessian * kHessianOfOne)};
    }
  }

  Gang& gang_;
  const MemberBlocks& blocks_;
  const Objective& objective_;
  std::size_t rows_;
  storage::Charge charge_;
  RowVector<double> scores_;
  RowVector<Slope> slopes_;  ///< all rows' for one score, then for the next
  double gradient_unit_ = 1;
};

BoostedTrees fit_member(Gang& gang, const MemberBlocks& blocks, const Objective& objective, std::size_t rows,
                        std::size_t columns, const BoostingOptions& options) {
  FitLoop<BoostedTrees> loop(
      gang, [&] { return BoostedTrees{objective, columns, baseline_of(gang, blocks, objective, rows)}; });
  BoostedTrees& model = loop.state();
  if (model.summary.rounds == options.rounds) return model;

  const BinnedRows binned(gang, blocks, find_cuts(gang, blocks, rows, columns, options.bins, options.seed));
  TreeGrower grower(gang, binned, options);
  Standing standing(gang, blocks, binned.rows(), model);
  standing.differentiate();
  while (model.summary.rounds < options.rounds) {
    for (std::size_t score = 0; score < objective.scores(); ++score)
      model.trees.push_back(grower.grow(standing.slopes(score), standing.gradient_unit(), standing.scores(), score));
    model.summary.loss = standing.differentiate() / static_cast<double>(rows);
    loop.end_round({++model.summary.rounds, model.summary.loss});
  }
  loop.finish();
  return model;
}

}  // namespace

BoostedTrees fit_boosted_trees(const Features& features, const BoostingOptions& options, const OnProgress& on_progress,
                               Caller caller) {
  const CallScope scope(caller);
  const OptionChecks check(kBoostingName);
  check.positive("rounds", options.rounds);
  check.within("depth", options.depth, 1, 24);
  check.positive("learning_rate", options.learning_rate);
  check.within("min_leaf_rows", options.min_leaf_rows, 1, 1e15);
  check.not_negative("penalty", options.penalty);
  check.within("bins", options.bins, 2, 256);
  const Objective objective = Objective::of(features, options.task, kBoostingName);
  // Beyond that, the sums of a histogram could overflow.
  check.within("the number of rows", features.rows(), 1, std::ldexp(1, 63 - Slope::kGradientBits) - 1);
  return run_fit(
      features.blocks(), Members::per_slot, on_progress,
      [options, rows = features.rows(), columns = features.columns()](Gang& gang, MemberBlocks& blocks,
                                                                      const Objective& shipped) {
        return fit_member(gang, blocks, shipped, rows, columns, options);
      },
      objective);
}

}  // namespace sluice::ml
