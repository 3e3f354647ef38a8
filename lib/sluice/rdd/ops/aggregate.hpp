// Actions that boil each partition down to one value. The driver merges those in partition order, so the result has
// the same bits wherever and whenever the tasks ran.
#pragma once
#include <cmath>
#include <optional>

#include "sluice/rdd/fold_into.hpp"
#include "sluice/rdd/ops/collect.hpp"
#include "sluice/rdd/ops/repartition.hpp"
#include "sluice/rdd/rows.hpp"

namespace sluice::rdd {

template <class T, class Total, class F>
struct Fold {
  using Row = Total;
  Total zero;
  F add;
  void operator()(Call& call, Sink<Total> sink) const {
    Total total = zero;
    read<T>(call, [&](std::span<const T> rows) {
      Total local = std::move(total);  // it cannot alias the rows, so it stays in a register
      for (const T& row : rows) fold_into(add, local, row);
      total = std::move(local);
    });
    sink.one(total);
  }
};

/// Makes no row of an empty partition.
template <class T, class F>
struct Reduce {
  using Row = T;
  F f;
  void operator()(Call& call, Sink<T> sink) const {
    std::optional<T> total;
    read<T>(call, [&](std::span<const T> rows) {
      T local = total ? std::move(*total) : rows.front();
      for (const T& row : rows.subspan(total ? 0 : 1)) fold_into(f, local, row);
      total.emplace(std::move(local));
    });
    if (total) sink.one(*total);
  }
};

template <class T, class F>
[[nodiscard]] T reduce(const DatasetPtr& input, std::string_view name, const F& f) {
  std::vector<T> partials = collect<T>(derive(input, name, recipe<Reduce<T, F>>(f), {.internal = true}), name);
  if (partials.empty()) refuse_empty(name);
  T total = std::move(partials.front());
  for (std::size_t i = 1; i < partials.size(); ++i) fold_into<F, T, T>(f, total, partials[i]);
  return total;
}

template <class T, class Total, class Add>
[[nodiscard]] DatasetPtr partials(const DatasetPtr& input, std::string_view name, const Total& zero, const Add& add) {
  return derive(input, name, recipe<Fold<T, Total, Add>>(zero, add), {.internal = true});
}

template <class Total, class Merge>
[[nodiscard]] Total merge_on_driver(const DatasetPtr& totals, std::string_view name, Total total, const Merge& merge) {
  for (SharedBytes& block : run_action(collector<Total>(totals, name))) {
    unpack<Total>(std::exchange(block, {}), [&](std::span<const Total> rows) {
      for (const Total& row : rows) fold_into(merge, total, row);
    });
  }
  return total;
}

/// Merges neighbouring totals on the executors, in up to `depth` - 1 rounds.
template <class Total, class Merge>
[[nodiscard]] DatasetPtr merge_in_tree(DatasetPtr totals, const Merge& merge, unsigned depth) {
  if (depth == 0) throw UsageError("tree_aggregate needs a depth of 1 or more");
  const auto fan_in = std::max(2U, static_cast<PartitionId>(std::ceil(std::pow(totals->partitions, 1.0 / depth))));
  while (totals->partitions > fan_in + ceil_div(totals->partitions, fan_in)) {
    totals = derive(repartition<Total>(totals, Partitions{totals->partitions / fan_in}, Start::in_order),
                    "tree_aggregate", recipe<Reduce<Total, Merge>>(merge), {.internal = true});
  }
  return totals;
}

template <class T, class F>
struct ForEach {
  using Row = SharedBytes;
  F f;
  void operator()(Call& call, Sink<Row> /*sink*/) const {
    read<T>(call, [this](std::span<const T> rows) {
      for (const T& row : rows) f(row);
    });
  }
};

template <class T, class F>
struct ForEachPartition {
  using Row = SharedBytes;
  F f;
  void operator()(Call& call, Sink<Row> /*sink*/) const {
    Rows<T> rows(call, 0);
    f.call_copy(rows);
  }
};

}  // namespace sluice::rdd
