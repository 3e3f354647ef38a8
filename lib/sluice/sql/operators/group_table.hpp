// Numbers the distinct keys of rows, for aggregations and joins.
#pragma once
#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/columns/rearrange.hpp"

namespace sluice::sql {

/// Its slots hold a 64-bit code for each key. One key of up to 64 bits is its own code. Otherwise the code is a hash,
/// and rows are then checked against their groups' keys, a column at a time. Nulls equal each other.
class GroupTable {
 public:
  explicit GroupTable(std::span<const Type> types, std::size_t expected_groups = 0);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t bytes() const;

  /// Gives each row's group. New keys get the next numbers.
  void insert(std::span<const VectorPtr> keys, std::size_t rows, std::uint32_t* groups);
  /// Gives kNoRow where there is none. Threads may call it at once.
  void find(std::span<const VectorPtr> keys, std::size_t rows, std::uint32_t* groups) const;
  /// The groups' keys. It leaves the table empty.
  [[nodiscard]] std::vector<VectorPtr> release_keys();

 private:
  struct [[gnu::packed]] Slot {
    std::uint64_t code;
    std::uint32_t group;  // kNoRow if the slot is free
  };

  struct Probe;

  void insert_flat(std::span<const VectorPtr> keys, std::size_t rows, std::uint32_t* groups);
  [[nodiscard]] bool insert_by_dictionary(std::span<const VectorPtr> keys, std::size_t rows, std::uint32_t* groups);
  void add_keys(const Probe& probe, Selection rows);
  /// Sets `differs` for each row whose group has other keys. Returns whether any has.
  [[nodiscard]] bool find_collisions(const Probe& probe, const std::uint32_t* groups,
                                     std::vector<std::uint8_t>& differs) const;
  /// The slot of that row's keys, or the free one where they belong.
  [[nodiscard]] Slot& slot_after_collision(const Probe& probe, std::size_t row) const;
  void reserve(std::size_t groups);

  bool exact_;
  std::vector<VectorBuilder> keys_;
  std::vector<const Vector*> stored_;  // what they hold
  std::shared_ptr<void> memory_;
  Slot* slots_ = nullptr;
  std::size_t mask_ = 0;
  std::uint32_t size_ = 0;
  std::uint32_t null_group_ = kNoRow;  // if the codes are exact

  std::vector<VectorPtr> bases_;  // of the keys' dictionaries
  std::vector<std::uint32_t> group_of_entries_;
};

}  // namespace sluice::sql
