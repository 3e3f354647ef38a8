// Every row of one dataset with every row of another.
#pragma once
#include "sluice/rdd/pieces.hpp"

namespace sluice::rdd {

/// The right partition is computed once and kept: as rows if it is small, and otherwise as frames, which can spill.
template <class T, class U>
struct Cartesian {
  using Row = std::pair<T, U>;
  void operator()(Call& call, Sink<Row> sink) const {
    executor::Task& task = call.task();
    const PartitionId right_partitions = call.step().inputs[1].partitions;
    shuffle::LaneBuilder builder(task.site().space, task.workspace(), 1);
    read<U>(call, 1, call.partition() % right_partitions,
            [&](std::span<const U> rows) { builder.writer().write(rows, [](const U& /*row*/) { return 0U; }); });
    const Lane right = builder.finish().front();
    if (right.totals.rows == 0) return;

    storage::Reservation memory(task.workspace());
    Decoder<U> decoder;
    RowVector<U> held;
    if (weight_of<U>(right) <= task.site().options.table_limit) {
      memory.cover(weight_of<U>(right));
      decoder.read(right, [&held](std::span<const U> rows) { held.append(rows); });
    }
    Batcher<Row> out(call, sink);
    read<T>(call, 0, call.partition() / right_partitions, [&](std::span<const T> lefts) {
      for (const T& left : lefts) {
        const auto pair_with = [&](std::span<const U> rows) {
          out.generate(rows.size(), [&left, rows](std::size_t i) { return Row{left, rows[i]}; });
        };
        held.empty() ? decoder.read(right, pair_with) : pair_with(held.span());
      }
    });
    out.flush();
  }
};

template <class T, class U>
[[nodiscard]] DatasetPtr cartesian(const DatasetPtr& left, const DatasetPtr& right) {
  return add({.name = "cartesian",
              .partitions = Partitions{std::uint64_t{left->partitions} * right->partitions}.count(),
              .recipe = recipe<Cartesian<T, U>>(),
              .parents = {left, right},
              .layout = executor::Layout::crossed});
}

}  // namespace sluice::rdd
