#include "sluice/ml/krylov.hpp"

#include <algorithm>
#include <cmath>

#include "sluice/base/random.hpp"
#include "sluice/base/units.hpp"
#include "sluice/ml/kernels.hpp"

namespace sluice::ml {
namespace {

constexpr std::size_t kBlocksInBasis = 5;
constexpr std::size_t kBlocksKept = 2;

/// A few rows to spare widen the gap that the last wanted pair converges by.
std::size_t block_size(std::size_t count) { return round_up(count + 4, 4); }

void append_rows(Matrix& matrix, MatrixView rows) {
  matrix.values.insert(matrix.values.end(), rows.all().begin(), rows.all().end());
  matrix.rows += rows.rows;
  matrix.columns = rows.columns;
}

Matrix product(MatrixView a, MatrixView b) {
  Matrix result = Matrix::zeros(a.rows, b.columns);
  multiply(a, b, result.ref());
  return result;
}

double norm(std::span<const double> row) { return std::sqrt(dot(row, row)); }

/// Gram-Schmidt, twice over so that rounding leaves nothing. It drops rows that add no direction.
Matrix orthonormalised(Matrix rows, MatrixView basis) {
  for (int pass = 0; pass < 2 && rows.rows > 0; ++pass) {
    std::vector<double> lengths(rows.rows);
    for (std::size_t r = 0; r < rows.rows; ++r) lengths[r] = norm(rows.row(r));
    if (basis.rows > 0) {
      Matrix overlaps = product(basis, transposed(rows.view()).view());
      for (double& overlap : overlaps.values) overlap = -overlap;
      add_transposed_product(overlaps.view(), basis, rows.ref());
    }
    Matrix kept;
    for (std::size_t r = 0; r < rows.rows; ++r) {
      const std::span<double> row = rows.row(r);
      for (std::size_t i = 0; i < kept.rows; ++i) add_scaled(row, -dot(row, kept.row(i)), kept.row(i));
      const double length = norm(row);
      if (length <= 1e-7 * lengths[r]) continue;
      for (double& value : row) value /= length;
      append_rows(kept, rows.view().slice(r, 1));
    }
    rows = std::move(kept);
  }
  return rows;
}

/// Adds the last columns of the upper half of basis · productsᵀ.
Matrix extended(const Matrix& projected, MatrixView basis, MatrixView new_products) {
  const Matrix border = product(basis, transposed(new_products).view());
  Matrix result = Matrix::zeros(basis.rows, basis.rows);
  for (std::size_t r = 0; r < result.rows; ++r) {
    if (r < projected.rows) std::ranges::copy(projected.row(r), result.row(r).begin());
    std::ranges::copy(border.row(r), result.row(r).subspan(projected.rows).begin());
  }
  return result;
}

}  // namespace

std::size_t Krylov::basis_limit(std::size_t count) { return kBlocksInBasis * block_size(count); }

Krylov Krylov::start(std::size_t size, std::size_t count, std::uint64_t seed) {
  Matrix rows = Matrix::zeros(block_size(count), size);
  Random random(seed);
  for (double& value : rows.values) value = random.uniform() - 0.5;
  return {count, orthonormalised(std::move(rows), {})};
}

void Krylov::absorb(MatrixView wanted_products, double tolerance) {
  append_rows(basis, wanted.view());
  append_rows(products, wanted_products);
  projected = extended(projected, basis.view(), wanted_products);

  const std::size_t block = std::min(block_size(count), basis.rows);
  const bool restart = basis.rows + block > basis_limit(count);
  const Eigenpairs small = greatest_eigenpairs(projected.view(), restart ? kBlocksKept * block : block);
  Matrix vectors = product(small.vectors.view(), basis.view());
  Matrix residuals = product(small.vectors.view(), products.view());
  best = {{small.values.begin(), small.values.begin() + static_cast<std::ptrdiff_t>(count)}, {}};
  append_rows(best.vectors, vectors.view().slice(0, count));
  if (restart) {
    basis = vectors;
    products = residuals;
    projected = Matrix::zeros(basis.rows, basis.rows);
    for (std::size_t i = 0; i < basis.rows; ++i) projected(i, i) = small.values[i];
  }

  constexpr double kRounding = 1e-14;
  Matrix open;
  for (std::size_t i = 0; i < block && (i < count || open.rows > 0); ++i) {
    add_scaled(residuals.row(i), -small.values[i], vectors.row(i));
    if (norm(residuals.row(i)) > std::max(tolerance, kRounding) * std::abs(small.values.front()))
      append_rows(open, residuals.view().slice(i, 1));
  }
  wanted = orthonormalised(std::move(open), basis.view());
}

}  // namespace sluice::ml
