// Steps that see a partition as a whole.
#pragma once
#include <vector>

#include "sluice/rdd/recipe.hpp"
#include "sluice/rdd/rows.hpp"

namespace sluice::rdd {

template <class T, class U, class F, bool kIndexed>
struct MapPartitions {
  using Row = U;
  F f;
  void operator()(Call& call, Sink<U> sink) const {
    Batcher<U> out(call, sink);
    {
      Rows<T> rows(call, 0);
      if constexpr (kIndexed)
        f.call_copy(std::size_t{call.partition()}, rows, Emit<U>(out));
      else
        f.call_copy(rows, Emit<U>(out));
    }
    out.flush();
  }
};

template <class T>
struct Glom {
  static_assert(!serial::Borrowed<T>, "Sluice: rows that hold a pointer or a view cannot be kept together.");
  using Row = std::vector<T>;
  void operator()(Call& call, Sink<Row> sink) const {
    storage::Reservation memory(call.task().workspace());
    std::vector<T> all;
    std::size_t heap = 0;
    read<T>(call, [&](std::span<const T> rows) {
      heap += serial::heap_bytes_of_rows(rows);
      memory.cover(2 * (all.size() + rows.size()) * sizeof(T) + heap);
      for (const T& row : rows) all.push_back(row);
    });
    sink.one(all);
  }
};

}  // namespace sluice::rdd
