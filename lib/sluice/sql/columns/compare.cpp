#include "sluice/sql/columns/compare.hpp"

#include <algorithm>

#include "sluice/sql/columns/hashing.hpp"

namespace sluice::sql {
namespace {

/// A struct is as a list of one element.
ListEntry elements_of(const Vector& vector, std::size_t row) {
  return vector.type.is(TypeId::structure) ? ListEntry{static_cast<std::uint32_t>(vector.place(row)), 1}
                                           : vector.at<ListEntry>(row);
}

template <class HashAt>
void store_hashes(std::size_t rows, std::uint64_t* hashes, bool combine, HashAt hash_at) {
  if (combine)
    for (std::size_t row = 0; row < rows; ++row) hashes[row] = combine_hashes(hashes[row], hash_at(row));
  else
    for (std::size_t row = 0; row < rows; ++row) hashes[row] = hash_at(row);
}

}  // namespace

int compare_rows(const Vector& a, std::size_t row_a, const Vector& b, std::size_t row_b) {
  const bool null_a = a.is_null(row_a);
  const bool null_b = b.is_null(row_b);
  if (null_a || null_b) return static_cast<int>(null_b) - static_cast<int>(null_a);
  if (a.type.is_nested()) {
    const ListEntry x = elements_of(a, row_a);
    const ListEntry y = elements_of(b, row_b);
    const auto& children = a.stored().children;
    for (std::size_t i = 0; i < std::min(x.count, y.count); ++i)
      for (std::size_t child = 0; child < children.size(); ++child)
        if (const int order = compare_rows(*children[child], x.first + i, *b.stored().children[child], y.first + i);
            order != 0)
          return order;
    return x.count < y.count ? -1 : x.count > y.count ? 1 : 0;
  }
  return with_physical(a.type.physical(), [&]<class T>(T) {
    if constexpr (std::is_same_v<T, ListEntry>) {
      return 0;
    } else {
      const T& x = a.at<T>(row_a);
      const T& y = b.at<T>(row_b);
      return sql_equal(x, y) ? 0 : sql_less(x, y) ? -1 : 1;
    }
  });
}

std::uint64_t hash_row(const Vector& vector, std::size_t row) {
  if (vector.is_null(row)) return kNullHash;
  if (vector.type.is_nested()) {
    const ListEntry entry = elements_of(vector, row);
    std::uint64_t hash = hash_word(entry.count);
    for (std::size_t i = 0; i < entry.count; ++i)
      for (const VectorPtr& child : vector.stored().children)
        hash = combine_hashes(hash, hash_row(*child, entry.first + i));
    return hash;
  }
  return with_physical(vector.type.physical(), [&]<class T>(T) -> std::uint64_t {
    if constexpr (std::is_same_v<T, ListEntry>)
      return 0;
    else
      return hash_value(vector.at<T>(row));
  });
}

void hash_rows(const Vector& vector, std::uint64_t* hashes, bool combine) {
  if (vector.type.is_nested())
    return store_hashes(vector.size, hashes, combine, [&vector](std::size_t row) { return hash_row(vector, row); });
  with_physical(vector.type.physical(), [&]<class T>(T) {
    if constexpr (!std::is_same_v<T, ListEntry>) {
      const T* const values = vector.stored().values<T>();
      const std::uint8_t* const nulls = vector.stored().nulls;
      if (vector.is_flat() && nulls == nullptr)
        return store_hashes(vector.size, hashes, combine,
                            [values](std::size_t row) { return hash_value(values[row]); });
      store_hashes(vector.size, hashes, combine, [&](std::size_t row) {
        const std::size_t place = vector.place(row);
        return nulls != nullptr && nulls[place] != 0 ? kNullHash : hash_value(values[place]);
      });
    }
  });
}

}  // namespace sluice::sql
