// Ordering and hashing rows of any type, as Spark does: -0.0 equals 0.0, and NaN is greatest and equals itself.
#pragma once
#include "sluice/sql/columns/vector.hpp"

namespace sluice::sql {

template <class T>
[[nodiscard]] bool sql_less(const T& a, const T& b) {
  if constexpr (std::is_floating_point_v<T>)
    return a < b || (a == a && b != b);  // NOLINT(misc-redundant-expression)
  else
    return a < b;
}

template <class T>
[[nodiscard]] bool sql_equal(const T& a, const T& b) {
  if constexpr (std::is_floating_point_v<T>)
    return a == b || (a != a && b != b);  // NOLINT(misc-redundant-expression)
  else
    return a == b;
}

/// Negative, zero or positive. Nulls come first and equal each other, at any depth.
[[nodiscard]] int compare_rows(const Vector& a, std::size_t row_a, const Vector& b, std::size_t row_b);

/// Rows that compare equal hash equally, on every rank. With `combine`, it folds into what `hashes` holds.
void hash_rows(const Vector& vector, std::uint64_t* hashes, bool combine = false);
[[nodiscard]] std::uint64_t hash_row(const Vector& vector, std::size_t row);

}  // namespace sluice::sql
