// Vectors of SLUICE_LANES doubles. Each instruction set has its own copy of all that uses them, with internal linkage.
#pragma once
#include "sluice/ml/simd/kernel_table.hpp"

#ifndef SLUICE_LANES
#define SLUICE_LANES 2
#endif

namespace sluice::ml::simd {
namespace {

inline constexpr std::size_t kLanes = SLUICE_LANES;
inline constexpr std::size_t kPerCacheLine = 8;

using Vector = double __attribute__((vector_size(kLanes * sizeof(double))));
using Bits = std::uint64_t __attribute__((vector_size(kLanes * sizeof(double))));

inline Vector splat(double value) { return value - Vector{}; }

inline Vector load(const double* from) {
  Vector vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}
inline void store(double* to, Vector vector) { std::memcpy(to, &vector, sizeof vector); }

/// Reads at most `count` numbers; the other lanes hold `filler`.
inline Vector load_first(const double* from, std::size_t count, double filler = 0) {
  if (count >= kLanes) return load(from);
  Vector vector;
  for (std::size_t lane = 0; lane < kLanes; ++lane) vector[lane] = lane < count ? from[lane] : filler;
  return vector;
}
inline void store_first(double* to, std::size_t count, Vector vector) {
  if (count >= kLanes) return store(to, vector);
  for (std::size_t lane = 0; lane < kLanes; ++lane)
    if (lane < count) to[lane] = vector[lane];
}

inline Vector greater_of(Vector a, Vector b) { return a > b ? a : b; }
inline Vector lesser_of(Vector a, Vector b) { return a < b ? a : b; }

inline double sum_of(Vector vector) {
  double sum = vector[0] + vector[1];
  for (std::size_t lane = 2; lane < kLanes; lane += 2) sum += vector[lane] + vector[lane + 1];
  return sum;
}

/// Asks for the number `ahead` places after `from`, which need not exist.
inline void prefetch(const double* from, std::size_t ahead) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(from) + ahead * sizeof(double)));
}

inline double dot(std::span<const double> a, std::span<const double> b) {
  Vector sums[4] = {};
  std::size_t i = 0;
  for (; i + 4 * kLanes <= a.size(); i += 4 * kLanes)
    for (std::size_t v = 0; v < 4; ++v) sums[v] += load(&a[i + v * kLanes]) * load(&b[i + v * kLanes]);
  for (; i + kLanes <= a.size(); i += kLanes) sums[0] += load(&a[i]) * load(&b[i]);
  double sum = sum_of((sums[0] + sums[1]) + (sums[2] + sums[3]));
  for (; i < a.size(); ++i) sum += a[i] * b[i];
  return sum;
}

inline void add_scaled(std::span<double> total, double factor, std::span<const double> values) {
  std::size_t i = 0;
  for (; i + kLanes <= values.size(); i += kLanes) store(&total[i], load(&total[i]) + factor * load(&values[i]));
  for (; i < values.size(); ++i) total[i] += factor * values[i];
}

}  // namespace
}  // namespace sluice::ml::simd
