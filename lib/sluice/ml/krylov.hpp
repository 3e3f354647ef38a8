// The greatest eigenpairs of a positive semi-definite matrix that is known only by its products.
#pragma once
#include <cstdint>

#include "sluice/ml/eigenpairs.hpp"

namespace sluice::ml {

/// Block Lanczos with thick restarts, in Davidson's form: the basis grows by the residuals of its best pairs. It needs
/// far fewer products than subspace iteration where eigenvalues lie close. A plain struct, so that it can be saved.
struct Krylov {
  std::size_t count = 0;
  Matrix wanted = {};  ///< the rows whose products it needs next; none once it has converged
  Eigenpairs best = {};
  Matrix basis = {};
  Matrix products = {};   ///< of each row of the basis
  Matrix projected = {};  ///< basis · productsᵀ

  /// The most rows that the basis has. The matrix should be larger than that.
  [[nodiscard]] static std::size_t basis_limit(std::size_t count);
  [[nodiscard]] static Krylov start(std::size_t size, std::size_t count, std::uint64_t seed);

  /// Takes wanted · matrix. A pair has converged once its residual is within `tolerance` times the greatest value.
  void absorb(MatrixView wanted_products, double tolerance);
};

}  // namespace sluice::ml
