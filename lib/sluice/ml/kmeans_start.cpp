#include "sluice/ml/kmeans_start.hpp"

#include <cmath>
#include <numeric>

#include "sluice/ml/clusters.hpp"
#include "sluice/ml/kernels.hpp"
#include "sluice/ml/row_choice.hpp"

namespace sluice::ml {
namespace {

struct Sample {
  FeatureBlock rows;
  std::vector<double> weights;  ///< how many of the dataset's rows are nearest to each
};

/// Each of a member's rows' nearest candidate so far.
class Coverage {
 public:
  Coverage(Gang& gang, const MemberBlocks& blocks) : gang_(gang), blocks_(blocks) {
    std::size_t rows = 0;
    for (const FeatureBlock& block : blocks) rows += block.rows;
    room_ = gang.reserve(rows * (sizeof(double) + sizeof(std::uint32_t)), "the distances of k-means‖");
    distances_.assign(rows, std::numeric_limits<double>::infinity());
    nearest_.resize(rows);
  }

  /// Returns the sum of all members' squared distances.
  double add(const BlockView& candidates, std::size_t columns) {
    NearestCentres finder(to_matrix(candidates, columns).view(), candidates.is_sparse());
    double cost = 0;
    std::size_t at = 0;
    for (const FeatureBlock& block : blocks_) {
      const Assignment found = finder.find(block.view());
      for (std::size_t r = 0; r < block.rows; ++r, ++at) {
        nearest_[at] = found.distances[r] < distances_[at] ? candidates_ + found.centres[r] : nearest_[at];
        distances_[at] = std::min(distances_[at], found.distances[r]);
        cost += distances_[at];
      }
    }
    candidates_ += static_cast<std::uint32_t>(candidates.rows);
    return gang_.all_reduce(cost, Reduce::sum);
  }

  /// Takes each row with the probability rate · its squared distance.
  [[nodiscard]] FeatureBlock draw(double rate, std::uint64_t seed) const {
    FeatureBlock own;
    std::size_t at = 0;
    for (const FeatureBlock& block : blocks_) {
      Random random = random_for(block, seed);
      for (std::size_t r = 0; r < block.rows; ++r)
        if (random.uniform() < rate * distances_[at++]) own.append(block.view(), r);
    }
    return gather_rows(gang_, own);
  }

  [[nodiscard]] std::vector<double> weights() const {
    std::vector<double> counts(candidates_);
    for (const std::uint32_t candidate : nearest_) ++counts[candidate];
    gang_.all_reduce(std::span(counts), Reduce::sum);
    return counts;
  }

 private:
  Gang& gang_;
  const MemberBlocks& blocks_;
  storage::Charge room_;
  std::vector<double> distances_;
  std::vector<std::uint32_t> nearest_;
  std::uint32_t candidates_ = 0;
};

Sample draw_sample(Gang& gang, const MemberBlocks& blocks, std::size_t columns, std::size_t k, Random& random) {
  constexpr std::size_t kRounds = 5;
  constexpr std::size_t kMostRounds = 25;  // for as long as there are fewer than k candidates
  constexpr double kOversampling = 2;
  Coverage coverage(gang, blocks);
  FeatureBlock rows = random_rows(gang, blocks, 1, random());
  double cost = coverage.add(rows.view(), columns);
  for (std::size_t round = 0; cost > 0 && round < (rows.rows < k ? kMostRounds : kRounds); ++round) {
    const FeatureBlock drawn = coverage.draw(kOversampling * static_cast<double>(k) / cost, random());
    if (drawn.rows > 0) cost = coverage.add(drawn.view(), columns);
    for (std::size_t r = 0; r < drawn.rows; ++r) rows.append(drawn.view(), r);
  }
  return {std::move(rows), coverage.weights()};
}

/// Greedy k-means++: each centre is the best of a few rows, drawn by their weighted squared distances.
Matrix seed_centres(const Sample& sample, std::size_t columns, std::size_t k, Random& random) {
  const BlockView rows = sample.rows.view();
  const std::size_t draws = 2 + std::bit_width(k) * 2 / 3;  // about 2 + ln k
  Matrix centres = Matrix::zeros(k, columns);
  std::vector<double> norms(rows.rows);
  for (std::size_t r = 0; r < rows.rows; ++r)
    rows.for_each_entry(r, [&](std::size_t /*column*/, double value) { norms[r] += value * value; });

  std::vector<double> costs(rows.rows, std::numeric_limits<double>::infinity());
  std::vector<double> cumulative(rows.rows);
  Matrix trials = Matrix::zeros(rows.rows, draws);
  for (std::size_t centre = 0; centre < k; ++centre) {
    const std::vector<double>& chances = centre == 0 ? sample.weights : costs;
    std::partial_sum(chances.begin(), chances.end(), cumulative.begin());
    Matrix drawn = Matrix::zeros(draws, columns);
    std::vector<double> drawn_norms(draws);
    for (std::size_t d = 0; d < draws; ++d) {
      const auto r = static_cast<std::size_t>(
          std::upper_bound(cumulative.begin(), cumulative.end() - 1, random.uniform() * cumulative.back()) -
          cumulative.begin());
      rows.copy_row(r, drawn.row(d));
      drawn_norms[d] = norms[r];
    }
    multiply_transposed(rows, drawn.view(), trials.ref());
    std::vector<double> totals(draws);
    for (std::size_t r = 0; r < rows.rows; ++r)
      for (std::size_t d = 0; d < draws; ++d) {
        const double distance = std::max(norms[r] + drawn_norms[d] - 2 * trials(r, d), 0.0);
        totals[d] += trials(r, d) = std::min(costs[r], sample.weights[r] * distance);
      }
    const auto best = centre == 0 ? 0 : static_cast<std::size_t>(std::ranges::min_element(totals) - totals.begin());
    std::ranges::copy(drawn.row(best), centres.row(centre).begin());
    for (std::size_t r = 0; r < rows.rows; ++r) costs[r] = trials(r, best);
  }
  return centres;
}

/// Lloyd's algorithm on the sample. Returns its inertia.
double refine(const Sample& sample, Matrix& centres) {
  constexpr std::size_t kMostRounds = 30;
  const BlockView rows = sample.rows.view();
  for (std::size_t round = 1;; ++round) {
    ClusterTotals totals(centres.rows, centres.columns);
    totals.add(rows, NearestCentres(centres.view(), rows.is_sparse()).find(rows), sample.weights);
    const Matrix before = std::exchange(centres, totals.means(centres));
    if (centres == before || round == kMostRounds) return totals.inertia();
  }
}

void move_by(MatrixRef rows, double sign, std::span<const double> offset) {
  for (std::size_t r = 0; r < rows.rows; ++r) add_scaled(rows.row(r), sign, offset);
}

}  // namespace

Matrix parallel_start(Gang& gang, const MemberBlocks& blocks, const Features::Shape& shape, std::size_t k,
                      std::uint64_t seed) {
  Random random(seed);
  Sample sample = draw_sample(gang, blocks, shape.columns, k, random);
  // Distances come from norms, which are precise only near the origin.
  std::vector<double> origin;
  if (!shape.sparse) {
    origin.assign(sample.rows.values.begin(), sample.rows.values.begin() + static_cast<std::ptrdiff_t>(shape.columns));
    move_by({sample.rows.values.data(), sample.rows.rows, shape.columns}, -1, origin);
  }

  // Clustering the sample is cheap beside a pass over many rows, so the members share out several tries.
  const std::size_t tries = std::clamp<std::size_t>(shape.rows / (2 * sample.rows.rows), 1, 16);
  const auto members = static_cast<std::size_t>(gang.size());
  const std::uint64_t tries_seed = random();
  std::vector<double> inertias(tries);
  std::size_t own_best = tries;
  Matrix best;
  for (auto attempt = static_cast<std::size_t>(gang.rank()); attempt < tries; attempt += members) {
    Random draws(tries_seed, attempt);
    Matrix centres = seed_centres(sample, shape.columns, k, draws);
    inertias[attempt] = refine(sample, centres);
    if (own_best != tries && inertias[attempt] >= inertias[own_best]) continue;
    own_best = attempt;
    best = std::move(centres);
  }
  gang.all_reduce(std::span(inertias), Reduce::sum);
  const auto winner = static_cast<std::size_t>(std::ranges::min_element(inertias) - inertias.begin());
  gang.broadcast(best, static_cast<int>(winner % members));
  move_by(best.ref(), 1, origin);
  return best;
}

}  // namespace sluice::ml
