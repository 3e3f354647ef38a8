// Runs of feature rows, dense or sparse: how they lie in memory, and how they are made.
#pragma once
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "sluice/ml/matrix.hpp"

namespace sluice::ml {

/// The entries of a row that are not zero. Indices count from 0 and ascend.
struct SparseRow {
  std::span<const std::uint32_t> indices;
  std::span<const double> values;
};

/// Consecutive rows, which it does not own. Code that uses only the functions below works on both layouts.
struct BlockView {
  std::size_t rows = 0;
  std::size_t columns = 0;  ///< if sparse, only a bound on the indices: the dataset may be wider
  const double* values = nullptr;
  const std::uint32_t* indices = nullptr;
  const std::uint32_t* starts = nullptr;  ///< where each row begins, and the last ends; null if dense

  [[nodiscard]] static BlockView of(MatrixView dense) { return {dense.rows, dense.columns, dense.data}; }

  [[nodiscard]] bool is_sparse() const { return starts != nullptr; }
  /// Only if it is not sparse.
  [[nodiscard]] MatrixView dense() const { return {values, rows, columns}; }
  /// Only if it is sparse.
  [[nodiscard]] SparseRow sparse_row(std::size_t r) const {
    return {{indices + starts[r], indices + starts[r + 1]}, {values + starts[r], values + starts[r + 1]}};
  }

  [[nodiscard]] BlockView slice(std::size_t first, std::size_t count) const {
    return is_sparse() ? BlockView{count, columns, values, indices, starts + first} : of(dense().slice(first, count));
  }
  /// Calls visit(column, value) for each stored entry of a row.
  template <class Visit>
  void for_each_entry(std::size_t r, Visit visit) const {
    if (is_sparse())
      for (std::size_t at = starts[r]; at < starts[r + 1]; ++at) visit(std::size_t{indices[at]}, values[at]);
    else
      for (std::size_t c = 0; c < columns; ++c) visit(c, values[r * columns + c]);
  }
  /// Fills all of `out`, which is as wide as the dataset.
  void copy_row(std::size_t r, std::span<double> out) const;
  /// The rows themselves if they are dense, and otherwise a copy in `scratch` that is `width` wide.
  [[nodiscard]] MatrixView as_dense(std::size_t width, Matrix& scratch) const;
};

/// out = x · weights, where `weights` has a row for each column of the dataset.
void multiply(const BlockView& x, MatrixView weights, MatrixRef out);
/// out = x · weightsᵀ, for applying a model: it spares sparse or few rows the transposing.
void multiply_transposed(const BlockView& x, MatrixView weights, MatrixRef out);
/// total += xᵀ · factors, where `total` has a row for each column of the dataset.
void add_transposed_product(const BlockView& x, MatrixView factors, MatrixRef total);

/// What a feature dataset caches. It is never empty, and its numbers are finite.
struct FeatureBlock {
  /// With `first_row` it names each row in a way that does not depend on ranks or slots, for seeding random draws.
  std::uint64_t partition = 0;
  std::uint64_t first_row = 0;  ///< within its partition
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<double> values = {};
  std::vector<std::uint32_t> indices = {};
  std::vector<std::uint32_t> starts = {};
  std::vector<double> labels = {};  ///< one for each row, or none

  [[nodiscard]] std::optional<double> label(std::size_t r) const {
    return labels.empty() ? std::nullopt : std::optional(labels[r]);
  }
  [[nodiscard]] BlockView view() const {
    return {rows, columns, values.data(), indices.data(), starts.empty() ? nullptr : starts.data()};
  }

  // These check nothing, and add no label.
  void append(std::span<const double> row);
  void append(SparseRow row);
  void append(const BlockView& from, std::size_t r);
};

/// Cuts one partition's rows into blocks. They are all dense or all sparse, and all have labels or none has.
/// It throws a UsageError, which names the row, for one that is ragged, unordered, NaN or infinite.
class BlockBuilder {
 public:
  using Take = std::function<void(FeatureBlock&&)>;
  BlockBuilder(std::size_t partition, Take take);

  void add(std::span<const double> row, std::optional<double> label = {});
  void add(SparseRow row, std::optional<double> label = {});
  void add(const BlockView& from, std::size_t r, std::optional<double> label = {});
  /// Hands over the last block.
  void finish();

 private:
  void begin_row(bool sparse, std::optional<double> label);
  void check_values(std::span<const double> values, std::span<const std::uint32_t> indices) const;
  void end_row(std::optional<double> label);
  [[noreturn]] void refuse(std::string_view fault) const;

  Take take_;
  FeatureBlock block_;
  bool sparse_ = false;
  bool labelled_ = false;
};

}  // namespace sluice::ml
