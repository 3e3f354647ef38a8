// What a network does between its matrix products.
#pragma once
#include "sluice/ml/simd/vector.hpp"

namespace sluice::ml::simd {
namespace {

inline void activate(MatrixRef sums, const double* biases, double floor) {
  for (std::size_t r = 0; r < sums.rows; ++r) {
    double* const row = &sums(r, 0);
    std::size_t c = 0;
    for (; c + kLanes <= sums.columns; c += kLanes)
      store(row + c, greater_of(splat(floor), load(row + c) + load(biases + c)));
    for (; c < sums.columns; ++c) row[c] = std::max(row[c] + biases[c], floor);
  }
}

inline void pass_back(MatrixRef outputs, MatrixView blame, double* bias_gradient) {
  for (std::size_t c = 0; c < outputs.columns; c += kLanes) {
    const std::size_t count = outputs.columns - c;
    Vector sum = {};
    for (std::size_t r = 0; r < outputs.rows; ++r) {
      const Vector passed = load_first(&outputs(r, c), count) > 0 ? load_first(&blame(r, c), count) : Vector{};
      store_first(&outputs(r, c), count, passed);
      sum += passed;
    }
    store_first(bias_gradient + c, count, load_first(bias_gradient + c, count) + sum);
  }
}

}  // namespace
}  // namespace sluice::ml::simd
