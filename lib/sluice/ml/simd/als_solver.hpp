// Solves ALS's problems. They are too small to fill vectors, so each lane factorises a problem of its own.
#pragma once
#include "sluice/ml/simd/vector.hpp"

namespace sluice::ml::simd {
namespace {

/// A problem is the Gram matrix of its ratings' weighted factors, with their targets as one more column.
class AlsSolver {
 public:
  explicit AlsSolver(const AlsProblems& problems)
      : problems_(problems),
        rank_(problems.unrated.rows),
        width_((rank_ + kStep) / kStep * kStep),
        unrated_(width_ * width_),
        gram_(width_ * width_),
        panel_(kPanelRows * width_),
        lanes_(rank_ * (rank_ + 1) * kLanes) {
    for (std::size_t i = 0; i < rank_; ++i)
      for (std::size_t j = i; j < rank_; ++j) unrated_[i * width_ + j] = problems.unrated(i, j);
  }

  /// Up to kLanes problems. Returns their weighted squared error, or NaN if one has no single solution.
  double solve(std::size_t first, std::size_t count, float* factors) {
    Vector errors = {};
    Vector ridges = {};
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      const Totals totals = lane < count ? accumulate(first + lane) : Totals{};
      errors[lane] = totals.squares;
      // With nothing to fit, the solution is 0 for any ridge.
      ridges[lane] = totals.targets > 0 ? problems_.penalty * totals.targets : 1;
      for (std::size_t i = 0; i < rank_; ++i)
        for (std::size_t j = i; j <= rank_; ++j) at(i, j)[lane] = gram_[i * width_ + j];
    }
    errors -= eliminate(ridges);
    for (std::size_t i = rank_; i-- > 0;) {
      Vector x = load(at(i, rank_));
      for (std::size_t j = rank_ - 1; j > i; --j) x -= load(at(i, j)) * load(at(j, rank_));
      x *= load(at(i, i));
      store(at(i, rank_), x);
      errors -= ridges * x * x;
      for (std::size_t lane = 0; lane < count; ++lane) factors[lane * rank_ + i] = static_cast<float>(x[lane]);
    }
    double error = 0;
    for (std::size_t lane = 0; lane < count; ++lane) error += errors[lane];
    return error;
  }

 private:
  using Floats = float __attribute__((vector_size(kLanes * sizeof(float))));
  static constexpr std::size_t kRowsOfTile = 4;
  static constexpr std::size_t kStep = kLanes > kRowsOfTile ? kLanes : kRowsOfTile;
  static constexpr std::size_t kPanelRows = 64;
  static constexpr std::size_t kLinksAhead = 16;

  struct Totals {
    double squares = 0;  ///< the error of factors that are all 0
    double targets = 0;  ///< the ratings that the penalty counts
  };

  double* at(std::size_t i, std::size_t j) { return &lanes_[(i * (rank_ + 1) + j) * kLanes]; }

  Totals accumulate(std::size_t problem) {
    Totals totals;
    const std::size_t end = problems_.starts[problem + 1];
    const double* so_far = unrated_.data();
    for (std::size_t link = problems_.starts[problem]; link < end; link += kPanelRows, so_far = gram_.data()) {
      const std::size_t rows = std::min(kPanelRows, end - link);
      for (std::size_t r = 0; r < rows; ++r) fetch(link + r, &panel_[r * width_], totals);
      for (std::size_t i = 0; i < rank_; i += kRowsOfTile) {
        std::size_t j = i / kLanes * kLanes;
        for (; j + 2 * kLanes <= width_; j += 2 * kLanes) add_tile<2>(so_far, rows, i, j);
        if (j < width_) add_tile<1>(so_far, rows, i, j);
      }
    }
    return totals;
  }

  void fetch(std::size_t index, double* row, Totals& totals) const {
    const float* const soon =
        problems_.table + problems_.links[std::min(index + kLinksAhead, problems_.links.size() - 1)].other * rank_;
    __builtin_prefetch(soon);
    __builtin_prefetch(soon + rank_ - 1);

    const AlsLink link = problems_.links[index];
    double weight = 1;
    double target = link.value;
    if (problems_.alpha == 0) {
      totals = {totals.squares + target * target, totals.targets + 1};
    } else {
      // The unrated pairs' matrix has given this one the weight 1 already.
      const double extra = problems_.alpha * std::abs(target);
      weight = std::sqrt(extra);
      const bool is_liked = target > 0 && extra > 0;
      target = is_liked ? (1 + extra) / weight : 0;
      if (is_liked) totals = {totals.squares + 1 + extra, totals.targets + 1};
    }
    const float* const factors = problems_.table + link.other * rank_;
    for (std::size_t c = 0; c < rank_; c += kLanes) {
      Floats some;
      std::memcpy(&some, factors + c, sizeof some);
      store(row + c, weight * __builtin_convertvector(some, Vector));
    }
    row[rank_] = target;
  }

  template <std::size_t kVectors>
  void add_tile(const double* so_far, std::size_t rows, std::size_t i, std::size_t j) {
    const std::size_t width = width_;
    Vector sums[kRowsOfTile][kVectors];
    for (std::size_t r = 0; r < kRowsOfTile; ++r)
      for (std::size_t v = 0; v < kVectors; ++v) sums[r][v] = load(so_far + (i + r) * width + j + v * kLanes);
    for (const double* row = panel_.data(); rows > 0; --rows, row += width)
      for (std::size_t r = 0; r < kRowsOfTile; ++r)
        for (std::size_t v = 0; v < kVectors; ++v) sums[r][v] += row[i + r] * load(row + j + v * kLanes);
    double* const gram = gram_.data();
    for (std::size_t r = 0; r < kRowsOfTile; ++r)
      for (std::size_t v = 0; v < kVectors; ++v) store(gram + (i + r) * width + j + v * kLanes, sums[r][v]);
  }

  /// Makes [A + ridge · I | b] triangular, with its diagonal inverted. Returns bᵀ · solution.
  Vector eliminate(Vector ridges) {
    constexpr double kLeastPivot = 1e-13;  // of the trace; what is less may be nothing but rounding
    const std::size_t rank = rank_;
    Vector trace = {};
    for (std::size_t i = 0; i < rank; ++i) trace += load(at(i, i));
    Vector explained = {};
    for (std::size_t p = 0; p < rank; ++p) {
      double* const above = at(p, 0);
      const Vector pivot = load(above + p * kLanes) + ridges;
      const Vector inverse = pivot > kLeastPivot * trace ? 1 / pivot : splat(std::numeric_limits<double>::quiet_NaN());
      store(above + p * kLanes, inverse);
      explained += load(above + rank * kLanes) * load(above + rank * kLanes) * inverse;
      for (std::size_t i = p + 1; i < rank; ++i) {
        double* const row = above + (i - p) * (rank + 1) * kLanes;
        const Vector factor = load(above + i * kLanes) * inverse;
        for (std::size_t j = i * kLanes; j <= rank * kLanes; j += kLanes)
          store(row + j, load(row + j) - factor * load(above + j));
      }
    }
    return explained;
  }

  AlsProblems problems_;
  std::size_t rank_;
  std::size_t width_;  ///< of the three matrices below; the columns after the targets' hold nothing of use
  std::vector<double> unrated_;
  std::vector<double> gram_;
  std::vector<double> panel_;
  std::vector<double> lanes_;
};

inline double solve_als(const AlsProblems& problems, float* factors) {
  AlsSolver solver(problems);
  const std::size_t count = problems.starts.size() - 1;
  double error = 0;
  for (std::size_t first = 0; first < count; first += kLanes)
    error += solver.solve(first, std::min(kLanes, count - first), factors + first * problems.unrated.rows);
  return error;
}

}  // namespace
}  // namespace sluice::ml::simd
