// Seeded tables for the tests of machine learning, and the same tables as datasets.
#pragma once
#include <cmath>
#include <limits>
#include <sluice/ml/ml.hpp>

#include "support/jobs.hpp"

namespace sluice::test {

struct Table {
  ml::Matrix x;
  std::vector<double> y = {};

  [[nodiscard]] ml::Features dense(std::size_t partitions = 5) const {
    return ml::Features::from_arrays(context(), x.view(), y, Partitions{partitions});
  }
  [[nodiscard]] ml::Features sparse(std::size_t partitions = 5) const {
    std::vector<ml::Labelled<ml::SparseVector>> rows(x.rows);
    for (std::size_t r = 0; r < x.rows; ++r) {
      rows[r].label = y.empty() ? 0 : y[r];
      for (std::uint32_t c = 0; c < x.columns; ++c) {
        if (x(r, c) == 0) continue;
        rows[r].features.indices.push_back(c);
        rows[r].features.values.push_back(x(r, c));
      }
    }
    return ml::Features::from_rows(context().parallelize(rows, Partitions{partitions}), x.columns);
  }
  [[nodiscard]] ml::Features features(bool as_sparse) const { return as_sparse ? sparse() : dense(); }
};

/// About normal, and the same with any standard library.
[[nodiscard]] inline double noise(Random& random) {
  double sum = -2;
  for (int i = 0; i < 4; ++i) sum += random.uniform();
  return sum * std::sqrt(3.0);
}

[[nodiscard]] inline ml::Matrix noise_matrix(std::size_t rows, std::size_t columns, std::uint64_t seed,
                                             double density = 1) {
  Random random(seed);
  ml::Matrix matrix = ml::Matrix::zeros(rows, columns);
  for (double& value : matrix.values) value = random.uniform() < density ? noise(random) : 0;
  return matrix;
}

/// Infinite if their sizes differ, or either holds a NaN.
[[nodiscard]] inline double greatest_difference(std::span<const double> a, std::span<const double> b) {
  constexpr double kFar = std::numeric_limits<double>::infinity();
  if (a.size() != b.size()) return kFar;
  double greatest = 0;
  for (std::size_t i = 0; i < a.size(); ++i)
    greatest = std::isnan(a[i] - b[i]) ? kFar : std::max(greatest, std::abs(a[i] - b[i]));
  return greatest;
}

[[nodiscard]] inline ml::Matrix plain_product(const ml::Matrix& a, const ml::Matrix& b) {
  ml::Matrix product = ml::Matrix::zeros(a.rows, b.columns);
  for (std::size_t r = 0; r < a.rows; ++r)
    for (std::size_t k = 0; k < a.columns; ++k)
      for (std::size_t c = 0; c < b.columns; ++c) product(r, c) += a(r, k) * b(k, c);
  return product;
}

[[nodiscard]] inline Table collected(const ml::Features& features) {
  Table table{ml::Matrix::zeros(features.rows(), features.columns())};
  std::size_t at = 0;
  for (const ml::FeatureBlock& block : features.blocks().collect()) {
    for (std::size_t r = 0; r < block.rows; ++r) block.view().copy_row(r, table.x.row(at++));
    table.y.insert(table.y.end(), block.labels.begin(), block.labels.end());
  }
  return table;
}

}  // namespace sluice::test
