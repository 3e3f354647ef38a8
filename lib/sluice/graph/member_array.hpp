// A gang member's working memory.
#pragma once
#include "sluice/base/row_vector.hpp"
#include "sluice/rdd/gang.hpp"

namespace sluice::graph {

/// Counts memory that a graph algorithm allocates against the rank's budget.
[[nodiscard]] inline storage::Charge reserve(const Gang& gang, std::size_t bytes) {
  return gang.reserve(bytes, "a rank's share of a graph");
}

/// An array of fixed size that counts against the budget. Make it on the member's own thread.
template <class T>
class MemberArray {
 public:
  MemberArray() = default;
  /// Leaves the elements for the caller to fill in.
  MemberArray(const Gang& gang, std::size_t size) : charge_(reserve(gang, size * sizeof(T))) {
    values_.resize_for_overwrite(size);
  }
  MemberArray(const Gang& gang, std::size_t size, const T& value) : charge_(reserve(gang, size * sizeof(T))) {
    values_.reserve(size);
    for (std::size_t i = 0; i < size; ++i) values_.emplace_back(value);
  }

  [[nodiscard]] T& operator[](std::size_t index) const { return values_[index]; }
  [[nodiscard]] std::span<T> span() const { return values_.span(); }

 private:
  storage::Charge charge_;
  RowVector<T> values_;
};

/// An array for each of the member's threads.
template <class T>
class ThreadArrays {
 public:
  /// `value` is as for MemberArray.
  template <class... Value>
  ThreadArrays(const Gang& gang, std::size_t size, const Value&... value) {
    for (unsigned thread = 0; thread < gang.cores(); ++thread) arrays_.emplace_back(gang, size, value...);
  }

  [[nodiscard]] std::span<T> operator[](unsigned thread) const { return arrays_[thread].span(); }

 private:
  std::vector<MemberArray<T>> arrays_;
};

}  // namespace sluice::graph
