// The order of rows by some of their columns.
#pragma once
#include "sluice/sql/columns/vector.hpp"
#include "sluice/sql/operators/operator.hpp"

namespace sluice::sql {

/// Sorts by radix, on 64-bit digits of one key after another, and looks at a further digit only where rows tie.
class RowOrder {
 public:
  RowOrder(const Attributes& columns, const SortColumns& keys);

  [[nodiscard]] std::vector<std::size_t> positions() const;
  /// The same order, for batches of just the keys.
  [[nodiscard]] RowOrder of_keys() const;

  [[nodiscard]] int compare(const Batch& a, std::size_t row_a, const Batch& b, std::size_t row_b) const;
  /// The batch's rows in order. Stable.
  [[nodiscard]] std::vector<std::uint32_t> sort(const Batch& batch) const;
  /// For each row of `batch`, how many rows of `keys` are less. Those are in order, and have just the keys.
  void count_less(const Batch& keys, const Batch& batch, std::uint32_t* counts) const;

  struct Key {
    std::size_t position;
    bool descending;
    bool nulls_first;
  };

 private:
  std::vector<Key> keys_;
};

}  // namespace sluice::sql
