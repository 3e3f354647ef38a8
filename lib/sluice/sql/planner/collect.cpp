#include "sluice/sql/planner/collect.hpp"

#include "sluice/rdd/decoder.hpp"
#include "sluice/rdd/recipe.hpp"
#include "sluice/sql/columns/codec.hpp"
#include "sluice/sql/columns/rearrange.hpp"

namespace sluice::sql {
namespace {

struct CollectBatches {
  using Row = SharedBytes;

  void operator()(rdd::Call& call, rdd::Sink<Row> sink) const {
    serial::Writer writer;
    std::uint64_t rows = 0;
    rdd::read<Batch>(call, [&](std::span<const Batch> batches) {
      for (const Batch& batch : batches) {
        const std::size_t count = std::min<std::uint64_t>(batch.rows, most - rows);
        if (count > 0) serial::encode(writer, slice(batch, 0, count));
        rows += count;
      }
      if (writer.size() > call.task().site().options.max_result_size) throw executor::ResultTooLarge();
    });
    sink.one(rdd::finish_packing(writer, rows));
  }

  std::uint64_t most;
};

}  // namespace

scheduler::DatasetPtr collector(const scheduler::DatasetPtr& batches, const std::string& name, std::uint64_t most) {
  return rdd::derive(batches, name, rdd::recipe<CollectBatches>(most), {.internal = true});
}

std::vector<Batch> unpack_batches(const std::vector<SharedBytes>& results) {
  std::vector<Batch> batches;
  for (const SharedBytes& result : results) {
    serial::Reader reader(result);
    for (std::uint64_t left = rdd::packed_count(result); left > 0;)
      left -= batches.emplace_back(serial::decode<Batch>(reader)).rows;
  }
  return batches;
}

}  // namespace sluice::sql
