// How a fit tells the driver how it is going, and how it ended.
#pragma once
#include <cstddef>
#include <functional>
#include <string_view>

namespace sluice::ml {

struct Progress {
  std::size_t round = 0;  ///< from 1; a gang that restarts repeats the rounds since its last save
  double loss = 0;        ///< on the training rows
};

/// Called in the driver's process, from any thread, while the fit runs. It must be quick and not call into Sluice.
using OnProgress = std::function<void(const Progress&)>;

/// How a fit ended. It is not saved with the model.
struct FitSummary {
  std::size_t rounds = 0;
  double loss = 0;
  bool converged = false;  ///< false if it stopped at max_rounds
};

/// Throws a UsageError that starts with `what` unless it is 0 or more.
void check_tolerance(std::string_view what, double tolerance);

}  // namespace sluice::ml
