#include "sluice/ml/adam.hpp"

#include <Eigen/Core>
#include <cmath>

namespace sluice::ml {

void Adam::step(std::span<double> parameters, std::span<const double> gradient, double scale, double learning_rate) {
  constexpr double kMeanDecay = 0.9;
  constexpr double kSquareDecay = 0.999;
  constexpr double kEpsilon = 1e-8;
  // A dead unit's averages and weights would decay into subnormal numbers, which are a hundred times slower.
  constexpr double kAboveSubnormal = 1e-100;

  mean.resize(parameters.size());
  mean_square.resize(parameters.size());
  const auto size = std::ssize(parameters);
  const auto slope = scale * Eigen::ArrayXd::Map(gradient.data(), size) + kAboveSubnormal;
  auto first = Eigen::ArrayXd::Map(mean.data(), size);
  auto second = Eigen::ArrayXd::Map(mean_square.data(), size);
  first = kMeanDecay * first + (1 - kMeanDecay) * slope;
  second = kSquareDecay * second + (1 - kSquareDecay) * slope.square();

  const auto count = static_cast<double>(++steps);
  const double rate = learning_rate * std::sqrt(1 - std::pow(kSquareDecay, count)) / (1 - std::pow(kMeanDecay, count));
  Eigen::ArrayXd::Map(parameters.data(), size) -= rate * first / (second.sqrt() + kEpsilon);
}

}  // namespace sluice::ml
