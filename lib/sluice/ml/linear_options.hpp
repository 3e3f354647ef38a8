// What linear and logistic regression minimise, and when they stop.
#pragma once
#include <cstddef>

namespace sluice::ml {

/// The objective is the mean loss + penalty · (l1_ratio · |w|₁ + (1 - l1_ratio) / 2 · |w|²), where w are the
/// coefficients of the features as they are given. Intercepts are not penalised.
struct LinearOptions {
  double penalty = 0;
  double l1_ratio = 0;
  bool fit_intercept = true;
  std::size_t max_rounds = 10'000;
  /// Stops once no entry of the gradient is greater, with features and labels scaled to unit variance, and relative to
  /// the curvature of the loss.
  double tolerance = 1e-8;

  [[nodiscard]] double l1() const { return penalty * l1_ratio; }
  [[nodiscard]] double l2() const { return penalty * (1 - l1_ratio); }
};

}  // namespace sluice::ml
