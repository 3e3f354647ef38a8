// The inner loops of training. Each uses the widest vectors that this processor has, on the calling thread.
// Shapes must agree, which is not checked, and an output may not overlap an input.
#pragma once
#include <cstdint>
#include <span>

#include "sluice/ml/matrix.hpp"

namespace sluice::ml {

[[nodiscard]] double dot(std::span<const double> a, std::span<const double> b);
/// Slower, but with the same bits on every processor: for what each member of a gang works out by itself.
[[nodiscard]] double portable_dot(std::span<const double> a, std::span<const double> b);
/// total += factor · values
void add_scaled(std::span<double> total, double factor, std::span<const double> values);

/// out = a · b. For a · bᵀ, pass transposed(b).
void multiply(MatrixView a, MatrixView b, MatrixRef out);
/// total += aᵀ · b
void add_transposed_product(MatrixView a, MatrixView b, MatrixRef total);
/// total += aᵀ · a, at half the cost: only what is on and above the diagonal is meaningful afterwards.
void add_gram(MatrixView a, MatrixRef total);

/// Each becomes e to its power, to within two units in the last place. Powers are first clamped to ±708.
void exponentiate(std::span<double> values);
/// Turns margins into the probabilities 1 / (1 + e^-margin).
void sigmoid(std::span<double> margins);
/// Turns each row of scores into probabilities.
void softmax(MatrixRef scores);

/// Returns the summed log loss of margins against targets of 0 or 1, and leaves its derivatives in their place.
[[nodiscard]] double logistic_loss(std::span<double> margins, std::span<const double> targets);
/// The same for a row of scores for each sample, against the index of its class.
[[nodiscard]] double softmax_loss(MatrixRef scores, std::span<const std::uint32_t> classes);

/// Solves a · x = b, given what is on and above the diagonal of a symmetric `a`, which it overwrites. Leaves x in `b`.
/// False if `a` is not positive definite.
[[nodiscard]] bool solve_positive_definite(MatrixRef a, std::span<double> b);

}  // namespace sluice::ml
