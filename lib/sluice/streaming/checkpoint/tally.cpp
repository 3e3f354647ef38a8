#include "sluice/streaming/checkpoint/tally.hpp"

#include "sluice/rdd/recipe.hpp"
#include "sluice/sql/columns/codec.hpp"
#include "sluice/sql/columns/rearrange.hpp"

namespace sluice::streaming {
namespace {

struct TallyPartition {
  using Row = SharedBytes;
  Allowance allowance;

  void operator()(rdd::Call& call, rdd::Sink<Row> sink) const {
    Tally own;
    rdd::read<sql::Batch>(call, [&](std::span<const sql::Batch> batches) {
      for (const sql::Batch& batch : batches) {
        own.bytes += sql::bytes_of(batch);
        const std::uint64_t room = own.has_all_rows && own.bytes <= allowance.bytes ? allowance.rows - own.rows : 0;
        const std::size_t kept = std::min<std::uint64_t>(batch.rows, room);
        if (kept > 0) own.first_rows.push_back(sql::slice(batch, 0, kept));
        own.has_all_rows &= kept == batch.rows;
        own.rows += batch.rows;
      }
    });
    sink.one(serial::to_bytes(own));
  }
};

}  // namespace

Tally tally(const scheduler::DatasetPtr& batches, Allowance allowance) {
  Tally all;
  for (const SharedBytes& result :
       rdd::run_action(rdd::derive(batches, "tally", rdd::recipe<TallyPartition>(allowance), {.internal = true}))) {
    auto part = serial::from_bytes<Tally>(result);
    all.rows += part.rows;
    all.bytes += part.bytes;
    all.first_rows.append_range(std::move(part.first_rows));
    all.has_all_rows &= part.has_all_rows;
  }
  return all;
}

}  // namespace sluice::streaming
