// How a fit tells the driver how it is going.
#pragma once
#include <cstddef>
#include <functional>

namespace sluice::ml {

struct Progress {
  std::size_t round = 0;  ///< from 1; a gang that restarts repeats the rounds since its last save
  double loss = 0;        ///< on the training rows
};

/// Called on the driver while the fit runs, which does not wait for it. It may be empty, and may not run jobs.
using OnProgress = std::function<void(const Progress&)>;

/// How a fit ended. It is not saved with the model.
struct FitSummary {
  std::size_t rounds = 0;
  double loss = 0;
  bool converged = false;  ///< false if it stopped at max_rounds
};

}  // namespace sluice::ml
