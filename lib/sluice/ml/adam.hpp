// The Adam optimiser (Kingma and Ba, 2015), with its usual constants.
#pragma once
#include <cstdint>
#include <span>
#include <vector>

namespace sluice::ml {

/// Plain data, so that it can be saved.
struct Adam {
  std::uint64_t steps = 0;
  std::vector<double> mean = {};  ///< of recent gradients
  std::vector<double> mean_square = {};

  /// Moves the parameters against `scale` · gradient. It gives the same bits on any processor of one architecture,
  /// so each member of a gang can step its own copy.
  void step(std::span<double> parameters, std::span<const double> gradient, double scale, double learning_rate);
};

}  // namespace sluice::ml
