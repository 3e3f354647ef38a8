// The kernels of one instruction set. Each set's source file compiles the same bodies for its own width of vector.
#pragma once
// All that the bodies include is here, so that it is read before a source file changes its target. An inline
// function that was compiled for a wider target could otherwise be the copy that the whole program links.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <vector>

#include "sluice/ml/feature_block.hpp"
#include "sluice/ml/simd/als_problems.hpp"

namespace sluice::ml::simd {

/// Centres to find the nearest of. Rows are measured from `origin`, near which the squares lose no precision.
struct CentreSet {
  std::span<const double> origin;
  MatrixView centres;  ///< less the origin
  std::span<const double> half_norms;
};

/// Running totals for each column, of the values less its shift.
struct ColumnTotals {
  const double* shifts;
  double* sums;
  double* squares;
  double* least;     ///< not shifted
  double* greatest;  ///< not shifted
};

/// kernels.hpp gives most of the contracts.
struct KernelTable {
  double (*dot)(std::span<const double>, std::span<const double>);
  void (*add_scaled)(std::span<double>, double, std::span<const double>);
  void (*multiply)(const BlockView&, MatrixView, MatrixRef);
  void (*add_transposed_product)(const BlockView&, MatrixView, MatrixRef);
  void (*add_gram)(MatrixView, MatrixRef);
  void (*exponentiate)(std::span<double>);
  void (*sigmoid)(std::span<double>);
  void (*softmax)(MatrixRef);
  double (*logistic_loss)(std::span<double>, std::span<const double>);
  double (*softmax_loss)(MatrixRef, std::span<const std::uint32_t>);
  bool (*solve_positive_definite)(MatrixRef, std::span<double>);
  /// Writes each problem's factors, which depend on no other problem. Returns the summed weighted squared error, or
  /// NaN if a problem has no single solution.
  double (*solve_als)(const AlsProblems&, float*);
  /// Adds the biases to each row, and raises what is below the floor to it.
  void (*activate)(MatrixRef, const double*, double);
  /// Replaces rectifiers' outputs by the blame for those that are positive and by 0, and adds up the columns.
  void (*pass_back)(MatrixRef, MatrixView, double*);
  void (*add_to_columns)(MatrixView, const ColumnTotals&);
  /// Writes each row's nearest centre, the first of equals, and its squared distance.
  void (*find_nearest)(MatrixView, const CentreSet&, std::uint32_t*, double*);
  /// Adds each row to the row of the totals that its group names.
  void (*add_to_groups)(MatrixView, const std::uint32_t*, MatrixRef);
};

/// Gives the same bits on every processor, so it is the one for decisions that each member of a gang makes by itself.
extern const KernelTable kPortable;
#ifdef __x86_64__
extern const KernelTable kAvx2;
extern const KernelTable kAvx512;
#endif

/// Those that this processor can run, narrowest first.
[[nodiscard]] std::vector<const KernelTable*> usable_kernels();

[[nodiscard]] inline const KernelTable& widest() {
  static const KernelTable* const table = usable_kernels().back();
  return *table;
}

}  // namespace sluice::ml::simd
