// One side of a join in memory, with its rows filed by key.
#pragma once
#include "sluice/sql/operators/group_table.hpp"
#include "sluice/sql/operators/key_set.hpp"

namespace sluice::sql {

/// Threads may share it. With no keys, all rows are one group, which makes a nested loop.
class JoinTable {
 public:
  /// `rows` are flat. `null_safe` says of each key whether nulls match. If the rows are `sorted` by their keys, with
  /// nulls first, so must each batch that is looked up be, and the two are merged.
  JoinTable(Batch rows, std::span<const std::size_t> keys, std::span<const std::uint8_t> null_safe,
            bool sorted = false);

  [[nodiscard]] const Batch& rows() const { return rows_; }
  [[nodiscard]] std::size_t bytes() const;
  [[nodiscard]] std::size_t groups() const { return groups_; }
  /// No two rows have one key.
  [[nodiscard]] bool is_unique() const { return starts_.empty(); }

  /// Lists the rows that have a group, and their groups. Returns how many.
  std::size_t look_up(std::span<const VectorPtr> keys, std::size_t rows, std::uint32_t* hits,
                      std::uint32_t* groups) const;
  /// In the order that they came in.
  [[nodiscard]] Selection members(std::uint32_t group) const {
    return is_unique() ? Selection(&members_[group], 1)
                       : Selection(members_.data() + starts_[group], starts_[group + 1] - starts_[group]);
  }
  /// Turns groups into their rows, if it is unique.
  void to_rows(std::span<std::uint32_t> groups) const;

 private:
  [[nodiscard]] int compare(std::uint32_t own_row, std::span<const VectorPtr> keys, std::size_t row) const;
  void file(Selection rows, Selection groups);

  Batch rows_;
  std::vector<VectorPtr> keys_;
  std::optional<DenseKeys> dense_;
  std::optional<GroupTable> hashed_;
  std::size_t groups_ = 0;
  std::vector<std::uint32_t> starts_;
  std::vector<std::uint32_t> members_;
  bool in_order_ = false;  // group i is row i
};

}  // namespace sluice::sql
