// The map side of a shuffle.
#include "sluice/executor/task.hpp"
#include "sluice/sql/columns/codec.hpp"
#include "sluice/sql/operators/partitioning.hpp"
#include "sluice/sql/operators/row_order.hpp"
#include "sluice/sql/operators/run.hpp"

namespace sluice::sql {
namespace {

Scatter::Route route_for(const op::Exchange& exchange, const Run& run) {
  using Kind = op::Exchange::Kind;
  const std::uint32_t partitions = exchange.partitions;
  if (partitions == 1) return {};
  if (exchange.kind == Kind::even) {
    return [partitions, next = scale_hash(mix(run.call().partition()), partitions)](const Batch& batch,
                                                                                    std::uint32_t* buckets) mutable {
      for (std::size_t row = 0; row < batch.rows; ++row)
        buckets[row] = std::exchange(next, next + 1 == partitions ? 0 : next + 1);
    };
  }
  const RowOrder order(run.input_columns(), exchange.keys);
  if (exchange.kind == Kind::range) {
    return [order, splitters = serial::from_bytes<Batch>(run.call().step().survey)](
               const Batch& batch, std::uint32_t* buckets) { order.count_less(splitters, batch, buckets); };
  }
  return [partitions, keys = order.positions()](const Batch& batch, std::uint32_t* buckets) {
    bucket_of_rows(columns_at(batch, keys), batch.rows, partitions, buckets);
  };
}

}  // namespace

void execute(const op::Exchange& exchange, const Run& run, shuffle::FrameSink sink) {
  const PartitionId map = run.call().partition();
  const auto share = static_cast<std::uint32_t>(std::uint64_t{map} * exchange.spread / run.call().step().partitions);
  Scatter scatter(run.task(), map, {exchange.partitions, route_for(exchange, run), share, exchange.spread}, sink);
  run.input([&scatter](const Batch& batch) { scatter.add(batch); });
  scatter.flush();
}

}  // namespace sluice::sql
