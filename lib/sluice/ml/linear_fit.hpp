// What linear and logistic regression share: the penalty, the preconditioner and the loop.
#pragma once
#include "sluice/ml/linear_options.hpp"
#include "sluice/ml/moments.hpp"
#include "sluice/ml/progress.hpp"

namespace sluice::ml {

/// Throws a UsageError that starts with `what`.
void check_options(std::string_view what, const LinearOptions& options);

/// A row for each column of the data and a last one of intercepts, and a column for each output.
using Weights = Matrix;

struct LinearStart {
  ColumnStats columns;
  Weights weights;
  double unit = 1;  ///< how large the outputs are
  /// The loss is a logistic one, whose curvature shrinks with it.
  bool flattens = false;
};

struct LinearFit {
  Weights weights;
  FitSummary summary;
};

/// Returns the mean loss of all members' rows, and writes its gradient. All members get the same bits.
using MeanLoss = FunctionRef<double(const Weights& weights, Weights& gradient)>;

/// Collective, as are the functions that it is given. It calls `start` unless it resumes a saved fit.
[[nodiscard]] LinearFit fit_weights(Gang& gang, const LinearOptions& options, FunctionRef<LinearStart()> start,
                                    MeanLoss loss);

/// The mean loss by a pass over the rows. loss_of(tile, outputs) returns the sum of the tile's losses, and replaces
/// each output with the loss's derivative by it.
[[nodiscard]] double mean_loss_of_rows(Gang& gang, const MemberBlocks& blocks, std::size_t rows, const Weights& weights,
                                       Weights& gradient, FunctionRef<double(const Tile&, MatrixRef)> loss_of);

}  // namespace sluice::ml
