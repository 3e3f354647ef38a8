#include "sluice/ml/matrix.hpp"

#include <algorithm>

namespace sluice::ml {

Matrix transposed(MatrixView matrix) {
  constexpr std::size_t kBand = 8;  // rows that fill a cache line of the result
  Matrix result = Matrix::zeros(matrix.columns, matrix.rows);
  for (std::size_t first = 0; first < matrix.rows; first += kBand)
    for (std::size_t c = 0; c < matrix.columns; ++c)
      for (std::size_t r = first; r < std::min(first + kBand, matrix.rows); ++r) result(c, r) = matrix(r, c);
  return result;
}

}  // namespace sluice::ml
