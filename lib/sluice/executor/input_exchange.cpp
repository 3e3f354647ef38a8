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

}  // namespace

report::Exchanged exchange_inputs(comm::World& world, Site& site, Stage& stage, std::span<const Transfer> transfers) {
  shuffle::FrameStreams streams(site.space, transfers.size());
  for (std::uint32_t channel = 0; channel < transfers.size(); ++channel)
    queue_outgoing(site, transfers[channel], channel, streams);

  report::Exchanged exchanged{stage.plan().id, 0, comm::exchange(world, streams)};
  if (exchanged.error) return exchanged;
  for (std::size_t channel = 0; channel < transfers.size(); ++channel)
    stage.add_input(transfers[channel].dataset, gather_incoming(site, transfers[channel], streams.received(channel)));
  for (const std::uint64_t total : comm::reduce(world, {streams.received_bytes()}, comm::Combine::sum))
    exchanged.bytes = total;
  return exchanged;
}

}  // namespace sluice::executor
