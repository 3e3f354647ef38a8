// What a gang member runs for those of a graph's operations that look across partitions.
#pragma once
#include <atomic>
#include <limits>

#include "sluice/graph/messenger.hpp"

namespace sluice::graph {

struct PregelOptions {
  /// How often messages are sent and received, at most.
  std::uint64_t max_rounds = std::numeric_limits<std::uint64_t>::max();
  /// An edge sends again only if these ends of it have just received a message.
  Active active = Active::either;
};

/// A gang's output for one partition of the graph.
template <class T>
using NumberedColumn = std::pair<PartitionId, Column<T>>;

/// Gives each partition the values of its mirrors.
template <class VD, class ED>
struct FetchMirrors {
  void operator()(Gang& gang, GangRows<Block<VD, ED>>& blocks, Emit<NumberedColumn<VD>> emit) const {
    Shard shard(gang, blocks);
    VertexStates<VD> states(shard, blocks);
    states.share_active();
    for (const Shard::Part& part : shard.parts()) {
      const auto value_of = [&](std::size_t mirror) { return states.values()[part.mirror_slots[mirror]]; };
      emit(part.adjacency.partition, Column<VD>::generate(part.adjacency.mirrors(), value_of));
    }
  }
};

template <class VD, class ED, class M>
struct AggregateMessages {
  template <class Send, class Merge>
  void operator()(Gang& gang, GangRows<Block<VD, ED>>& blocks, Emit<std::pair<VertexId, M>> emit, const Send& send,
                  const Merge& merge) const {
    Shard shard(gang, blocks);
    VertexStates<VD> states(shard, blocks);
    Messenger<VD, ED, M, Merge> messenger(shard, blocks, merge);
    states.share_active();
    messenger.run_round(states, Active::either, send);
    shard.for_each_vertex([&](Slot slot, VertexId id) {
      if (auto& message = messenger.inbox(slot)) emit(id, std::move(*message));
    });
  }
};

/// Gives each partition the final values of its vertices.
template <class VD, class ED, class M>
struct Pregel {
  PregelOptions options;

  template <class Update, class Send, class Merge>
  void operator()(Gang& gang, GangRows<Block<VD, ED>>& blocks, Emit<NumberedColumn<VD>> emit, const M& initial,
                  const Update& update, const Send& send, const Merge& merge) const {
    Shard shard(gang, blocks);
    VertexStates<VD> states(shard, blocks);
    Messenger<VD, ED, M, Merge> messenger(shard, blocks, merge);

    // Returns whether any vertex had a message.
    const auto receive = [&](const M* for_all) {
      std::atomic<int> any = 0;
      shard.for_each_part([&](const Shard::Part& part, unsigned /*thread*/) {
        bool any_here = false;
        for (Index v = 0; v < part.adjacency.vertices(); ++v) {
          std::optional<M>& box = messenger.inbox(part.first + v);
          const M* const message = box ? &*box : for_all;
          states.active()[part.first + v] = message != nullptr;
          if (message == nullptr) continue;
          VD& value = states.values()[part.first + v];
          value = VD(update(part.adjacency.ids[v], std::as_const(value), *message));
          box.reset();
          any_here = true;
        }
        if (any_here) any = 1;
      });
      return gang.all_reduce(any.load(), Reduce::max) != 0;
    };

    bool busy = receive(&initial);
    for (std::uint64_t round = 0; busy && round < options.max_rounds; ++round) {
      states.share_active();
      messenger.run_round(states, options.active, send);
      busy = receive(nullptr);
    }
    for (const Shard::Part& part : shard.parts())
      emit(part.adjacency.partition,
           Column<VD>::copy_of(states.values().subspan(part.first, part.adjacency.vertices())));
  }
};

}  // namespace sluice::graph
