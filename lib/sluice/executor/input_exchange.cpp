#include "sluice/executor/input_exchange.hpp"

#include "sluice/shuffle/frame_streams.hpp"

namespace sluice::executor {
namespace {

/// A block that has been evicted is sent as nothing, and the task that wanted it reports that.
storage::FrameSet cached_frames(Site& site, storage::BlockId id) {
  const auto block = site.cache.get(id);
  return block ? block->frames(site.space) : storage::FrameSet();
}

storage::FrameSet map_output(Site& site, const Transfer& transfer) {
  return transfer.writer ? site.map_outputs.frames(*transfer.writer) : storage::FrameSet();
}

void queue_outgoing(Site& site, const Transfer& transfer, std::uint32_t channel, shuffle::FrameStreams& streams) {
  const int rank = site.options.rank;
  const storage::FrameSet written = map_output(site, transfer);
  for (const Move& move : transfer.moves) {
    if (move.to == rank || (!transfer.writer && move.from != rank)) continue;
    const storage::BlockId block{transfer.dataset, move.partition};
    streams.send(
        move.to, channel,
        [&site, block, written, cached = !transfer.writer] { return cached ? cached_frames(site, block) : written; },
        move.partition * transfer.lanes, transfer.lanes);
  }
}

Stage::Input gather_incoming(Site& site, const Transfer& transfer, const storage::FrameSet& received) {
  Stage::Input input{map_output(site, transfer).joined_with(received), {}};
  for (const Move& move : transfer.moves)
    if (move.to == site.options.rank && (transfer.writer || received.has(move.partition)))
      input.partitions.push_back(move.partition);
  return input;
}

report::Exchanged transfer_all(comm::World& world, Site& site, const command::Exchange& exchange,
                               FunctionRef<void(DatasetId, Stage::Input&&)> keep) {
  const auto& transfers = exchange.transfers;
  shuffle::FrameStreams streams(site.space, transfers.size());
  for (std::uint32_t channel = 0; channel < transfers.size(); ++channel)
    queue_outgoing(site, transfers[channel], channel, streams);

  report::Exchanged exchanged{exchange.stage, 0, comm::exchange(world, streams)};
  if (exchanged.error) return exchanged;
  for (std::size_t channel = 0; channel < transfers.size(); ++channel)
    keep(transfers[channel].dataset, gather_incoming(site, transfers[channel], streams.received(channel)));
  for (const std::uint64_t total : comm::reduce(world, {streams.received_bytes()}, comm::Combine::sum))
    exchanged.bytes = total;
  return exchanged;
}

}  // namespace

report::Exchanged exchange_inputs(comm::World& world, Site& site, Stage& stage, const command::Exchange& exchange) {
  return transfer_all(world, site, exchange, [&stage](DatasetId dataset, Stage::Input&& input) {
    stage.add_input(dataset, std::move(input));
  });
}

report::Exchanged exchange_replicas(comm::World& world, Site& site, const command::Exchange& exchange) {
  return transfer_all(world, site, exchange, [&site](DatasetId dataset, const Stage::Input& input) {
    const auto block = std::make_shared<storage::EncodedBlock>(input.frames);
    for (const PartitionId partition : input.partitions)
      site.cache.put({dataset, partition}, block, input.frames.totals(partition).bytes, false);
  });
}

}  // namespace sluice::executor
