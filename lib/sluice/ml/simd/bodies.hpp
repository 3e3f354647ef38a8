// Every kernel, for the target and the SLUICE_LANES of the file that includes this.
#pragma once
#include "sluice/ml/simd/als_solver.hpp"
#include "sluice/ml/simd/losses.hpp"
#include "sluice/ml/simd/nearest.hpp"
#include "sluice/ml/simd/products.hpp"
#include "sluice/ml/simd/rectifiers.hpp"
#include "sluice/ml/simd/totals.hpp"

namespace sluice::ml::simd {
namespace {

inline constexpr KernelTable kBodies{.dot = dot,
                                     .add_scaled = add_scaled,
                                     .multiply = multiply_rows,
                                     .add_transposed_product = add_transposed_rows,
                                     .add_gram = add_gram,
                                     .exponentiate = exponentiate,
                                     .sigmoid = sigmoid,
                                     .softmax = softmax,
                                     .logistic_loss = logistic_loss,
                                     .softmax_loss = softmax_loss,
                                     .solve_positive_definite = solve_positive_definite,
                                     .solve_als = solve_als,
                                     .activate = activate,
                                     .pass_back = pass_back,
                                     .add_to_columns = add_to_columns,
                                     .find_nearest = find_nearest,
                                     .add_to_groups = add_to_groups};

}  // namespace
}  // namespace sluice::ml::simd
