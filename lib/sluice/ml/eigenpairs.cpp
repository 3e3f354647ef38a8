#include "sluice/ml/eigenpairs.hpp"

#define EIGEN_DONT_PARALLELIZE  // the other slots have tasks of their own
#include <Eigen/Eigenvalues>

#include "sluice/base/error.hpp"

namespace sluice::ml {

Eigenpairs greatest_eigenpairs(MatrixView symmetric, std::size_t count) {
  const auto size = static_cast<Eigen::Index>(symmetric.rows);
  // Eigen goes by columns, so the lower half that it reads is our upper one.
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(
      Eigen::Map<const Eigen::MatrixXd>(symmetric.data, size, size));
  if (solver.info() != Eigen::Success) throw InternalError("an eigenvalue problem did not converge");
  Eigenpairs pairs{{}, {count, symmetric.rows}};
  for (Eigen::Index i = size; pairs.values.size() < count;) {
    pairs.values.push_back(solver.eigenvalues()[--i]);
    const auto vector = solver.eigenvectors().col(i);
    pairs.vectors.values.insert(pairs.vectors.values.end(), vector.begin(), vector.end());
  }
  return pairs;
}

}  // namespace sluice::ml
