// Pairing rows by their positions.
#pragma once
#include "sluice/rdd/ops/collect.hpp"
#include "sluice/rdd/rows.hpp"

namespace sluice::rdd {

/// A step that reads the same partition of both.
[[nodiscard]] DatasetPtr side_by_side(const DatasetPtr& left, const DatasetPtr& right, std::string_view name,
                                      Recipe recipe);
[[noreturn]] void refuse_uneven_zip();

template <class T, class U>
struct Zip {
  using Row = std::pair<T, U>;
  void operator()(Call& call, Sink<Row> sink) const {
    Batcher<Row> out(call, sink);
    Rows<U> others(call, 1);
    read<T>(call, [&](std::span<const T> rows) {
      for (const T& row : rows) {
        const U* const other = others.next();
        if (other == nullptr) refuse_uneven_zip();
        out.emplace(row, *other);
      }
    });
    if (!others.empty()) refuse_uneven_zip();
    out.flush();
  }
};

template <class T, class U, class Out, class F>
struct ZipPartitions {
  using Row = Out;
  F f;
  void operator()(Call& call, Sink<Row> sink) const {
    Batcher<Row> out(call, sink);
    {
      Rows<T> left(call, 0);
      Rows<U> right(call, 1);
      f.call_copy(left, right, Emit<Row>(out));
    }
    out.flush();
  }
};

template <class T>
struct ZipWithIndex {
  using Row = std::pair<T, std::int64_t>;
  using Finding = std::vector<std::uint64_t>;
  Finding offsets;
  void operator()(Call& call, Sink<Row> sink) const {
    Batcher<Row> out(call, sink);
    std::uint64_t next = offsets[call.partition()];
    read<T>(call, [&](std::span<const T> rows) {
      out.generate(rows.size(),
                   [rows, next](std::size_t i) { return Row{rows[i], static_cast<std::int64_t>(next + i)}; });
      next += rows.size();
    });
    check_recount(call.partition(), offsets, next);
    out.flush();
  }
};

[[nodiscard]] DatasetPtr zip_with_index(const DatasetPtr& input, Recipe recipe);

}  // namespace sluice::rdd
