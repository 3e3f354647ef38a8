// The exponential, and the probabilities and losses that are made of it.
#pragma once
#include "sluice/ml/simd/vector.hpp"

namespace sluice::ml::simd {
namespace {

/// e^x = 2^n · e^r with |r| ≤ ln 2 / 2, where Taylor's series to r^13 is exact to the last bit.
inline Vector exp_of(Vector x) {
  constexpr double kLimit = 708;
  constexpr double kLog2E = 0x1.71547652b82fep0;
  constexpr double kLn2High = 0x1.62e42feep-1;  // short enough that n times it is exact
  constexpr double kLn2Low = 0x1.a39ef35793c76p-33;
  constexpr double kRounder = 0x1.8p52;  // adding it leaves the nearest integer in the low bits

  x = lesser_of(splat(kLimit), greater_of(splat(-kLimit), x));
  const Vector shifted = x * kLog2E + kRounder;
  const Vector n = shifted - kRounder;
  const Vector r = (x - n * kLn2High) - n * kLn2Low;

  // Even and odd terms apart, which halves the chain of dependent steps.
  const Vector square = r * r;
  Vector even = splat(1.0 / 479001600);
  Vector odd = splat(1.0 / 6227020800);
  for (const double factorial : {3628800.0, 40320.0, 720.0, 24.0, 2.0}) even = even * square + 1 / factorial;
  for (const double factorial : {39916800.0, 362880.0, 5040.0, 120.0, 6.0}) odd = odd * square + 1 / factorial;
  const Vector series = 1 + (r + square * (even + r * odd));
  return series * __builtin_bit_cast(Vector, (__builtin_bit_cast(Bits, shifted) + 1023) << 52);
}

inline void exponentiate(std::span<double> values) {
  for (std::size_t i = 0; i < values.size(); i += kLanes)
    store_first(&values[i], values.size() - i, exp_of(load_first(&values[i], values.size() - i)));
}

inline void sigmoid(std::span<double> margins) {
  for (std::size_t i = 0; i < margins.size(); i += kLanes)
    store_first(&margins[i], margins.size() - i, 1 / (1 + exp_of(-load_first(&margins[i], margins.size() - i))));
}

/// A row's loss is max(m, 0) - target · m + ln(1 + e^-|m|). One logarithm of a product stands for many; the product
/// is kept less one, so that tiny terms are not lost.
inline double logistic_loss(std::span<double> margins, std::span<const double> targets) {
  constexpr std::size_t kFactors = 512;  // each is at most 2, so their product is finite
  constexpr double kNoLoss = -300;       // the margin of a lane with no row, whose target is 0
  double loss = 0;
  for (std::size_t first = 0; first < margins.size(); first += kFactors) {
    Vector linear = {};
    Vector products = {};
    for (std::size_t i = first; i < std::min(first + kFactors, margins.size()); i += kLanes) {
      const std::size_t count = margins.size() - i;
      const Vector margin = load_first(&margins[i], count, kNoLoss);
      const Vector target = load_first(&targets[i], count);
      const Vector small = exp_of(greater_of(splat(kNoLoss), lesser_of(margin, -margin)));  // never subnormal
      linear += greater_of(margin, Vector{}) - target * margin;
      products += small + products * small;
      store_first(&margins[i], count, (margin > 0 ? splat(1) : small) / (1 + small) - target);
    }
    double product = 0;
    for (std::size_t lane = 0; lane < kLanes; ++lane) product += products[lane] + product * products[lane];
    loss += sum_of(linear) + std::log1p(product);
  }
  return loss;
}

/// Takes each row's greatest from it, so that no power overflows.
inline void lower_to_zero(MatrixRef scores) {
  for (std::size_t r = 0; r < scores.rows; ++r) {
    double greatest = scores(r, 0);
    for (const double score : scores.row(r)) greatest = score > greatest ? score : greatest;
    for (double& score : scores.row(r)) score -= greatest;
  }
}

/// Returns what the row added up to.
inline double normalise(std::span<double> row) {
  double sum = 0;
  for (const double value : row) sum += value;
  const double factor = 1 / sum;
  // Subnormal numbers would slow down every product that they enter.
  for (double& value : row) value = value > 1e-150 ? value * factor : 0;
  return sum;
}

inline void softmax(MatrixRef scores) {
  lower_to_zero(scores);
  exponentiate(scores.all());
  for (std::size_t r = 0; r < scores.rows; ++r) normalise(scores.row(r));
}

inline double softmax_loss(MatrixRef scores, std::span<const std::uint32_t> classes) {
  lower_to_zero(scores);
  double loss = 0;
  for (std::size_t r = 0; r < scores.rows; ++r) loss -= scores(r, classes[r]);
  exponentiate(scores.all());
  double product = 1;
  for (std::size_t r = 0; r < scores.rows; ++r) {
    product *= normalise(scores.row(r));
    scores(r, classes[r]) -= 1;
    if (product < 1e250) continue;
    loss += std::log(product);
    product = 1;
  }
  return loss + std::log(product);
}

}  // namespace
}  // namespace sluice::ml::simd
