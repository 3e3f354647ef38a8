// Sets of join keys that are quicker to test than a hash table.
#pragma once
#include <optional>

#include "sluice/sql/columns/vector.hpp"

namespace sluice::sql {

/// Integers that lie close enough together, as a bit for each value in their range. Counting the bits before one
/// numbers them, so it is also a perfect hash, which takes keys that come in order from the cache.
class DenseKeys {
 public:
  /// Of a flat column, without its nulls. Nothing if it is not of integers, or if they are too far apart.
  [[nodiscard]] static std::optional<DenseKeys> of(const Vector& keys);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t bytes() const { return (span_ / 64 + 2) * (sizeof(std::uint64_t) + sizeof(std::uint32_t)); }

  /// The rows of a flat column of integers, of any width, that are in the set. Returns how many.
  std::size_t select(const Vector& keys, std::uint32_t* rows) const;
  /// The number of each of those rows' keys, in order of key.
  void number(const Vector& keys, Selection rows, std::uint32_t* numbers) const;

 private:
  std::uint64_t least_ = 0;
  std::uint64_t span_ = 0;  // its own bit is clear, and stands for all values out of range
  std::size_t size_ = 0;
  std::shared_ptr<void> memory_;
  std::uint64_t* words_ = nullptr;
  std::uint32_t* before_ = nullptr;  // the bits set in earlier words
};

/// Lets through every row whose key is in a column, and few others.
class KeySet {
 public:
  /// `keys` is flat.
  explicit KeySet(const Vector& keys);

  [[nodiscard]] std::size_t bytes() const { return dense_ ? dense_->bytes() : bloom_.size() * sizeof(std::uint64_t); }
  /// The rows that pass. Returns how many.
  std::size_t select(const VectorPtr& keys, std::uint32_t* rows) const;
  /// False if no value of that type between those bounds, which are null if unknown, can pass.
  [[nodiscard]] bool overlaps(const Type& type, const Value& least, const Value& greatest) const;

 private:
  std::optional<DenseKeys> dense_;
  std::vector<std::uint64_t> bloom_;
  Value least_;  // null if there is no key
  Value greatest_;
};

}  // namespace sluice::sql
