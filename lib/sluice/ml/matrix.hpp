// Dense matrices of doubles, a row after another.
#pragma once
#include <cstddef>
#include <span>
#include <type_traits>
#include <vector>

namespace sluice::ml {

/// Does not own its numbers.
template <class Number>
struct MatrixSpan {
  Number* data = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 0;

  [[nodiscard]] Number& operator()(std::size_t r, std::size_t c) const { return data[r * columns + c]; }
  [[nodiscard]] std::span<Number> row(std::size_t r) const { return {data + r * columns, columns}; }
  [[nodiscard]] std::span<Number> all() const { return {data, rows * columns}; }
  [[nodiscard]] MatrixSpan slice(std::size_t first, std::size_t count) const {
    return {data + first * columns, count, columns};
  }
  operator MatrixSpan<const Number>() const { return {data, rows, columns}; }
};

using MatrixView = MatrixSpan<const double>;
using MatrixRef = MatrixSpan<double>;

/// It can be a row of a dataset, or a part of one.
struct Matrix {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<double> values = {};

  [[nodiscard]] static Matrix zeros(std::size_t rows, std::size_t columns) {
    return {rows, columns, std::vector<double>(rows * columns)};
  }

  /// For scratch space: it keeps its memory, and what it then holds is unspecified.
  MatrixRef reshape(std::size_t new_rows, std::size_t new_columns) {
    rows = new_rows;
    columns = new_columns;
    values.resize(rows * columns);
    return ref();
  }

  [[nodiscard]] MatrixView view() const { return {values.data(), rows, columns}; }
  [[nodiscard]] MatrixRef ref() { return {values.data(), rows, columns}; }
  [[nodiscard]] double operator()(std::size_t r, std::size_t c) const { return view()(r, c); }
  [[nodiscard]] double& operator()(std::size_t r, std::size_t c) { return ref()(r, c); }
  [[nodiscard]] std::span<const double> row(std::size_t r) const { return view().row(r); }
  [[nodiscard]] std::span<double> row(std::size_t r) { return ref().row(r); }

  friend bool operator==(const Matrix&, const Matrix&) = default;
};

[[nodiscard]] Matrix transposed(MatrixView matrix);

}  // namespace sluice::ml
