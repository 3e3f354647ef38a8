// Sends messages along edges, and merges those for each vertex.
#pragma once
#include <optional>
#include <ranges>

#include "sluice/graph/vertex_states.hpp"
#include "sluice/rdd/fold_into.hpp"

namespace sluice::graph {

/// Which ends of an edge must be active for it to send.
enum class Active : std::uint8_t { source, target, either, both };

/// What a sending function is given to send with. It may send any number of messages to either end.
template <class M, class Merge>
class Mail {
 public:
  Mail(std::optional<M>& source, std::optional<M>& target, bool& wrote_to_source, const Merge& merge)
      : source_(source), target_(target), wrote_to_source_(wrote_to_source), merge_(merge) {}

  void to_source(M message) const {
    wrote_to_source_ = true;
    deliver(source_, std::move(message), merge_);
  }
  void to_target(M message) const { deliver(target_, std::move(message), merge_); }

  static void deliver(std::optional<M>& box, M message, const Merge& merge) {
    if (box)
      rdd::fold_into(merge, *box, message);
    else
      box.emplace(std::move(message));
  }

 private:
  std::optional<M>& source_;
  std::optional<M>& target_;
  bool& wrote_to_source_;
  const Merge& merge_;
};

/// Messages are merged within a partition, then within a rank, and only then cross the network. No two threads share
/// a mailbox, so there are no locks, and the order of merging does not depend on timing.
template <class VD, class ED, class M, class Merge>
class Messenger {
 public:
  Messenger(Shard& shard, const GangRows<Block<VD, ED>>& blocks, const Merge& merge)
      : shard_(shard),
        merge_(merge),
        inbox_(shard.gang(), shard.slots(), std::nullopt),
        mirror_boxes_(shard.gang(), shard.most_mirrors(), std::nullopt),
        active_mirrors_(shard.gang(), shard.most_mirrors()),
        outboxes_(blocks.size()) {
    for (const auto& block : blocks) blocks_.push_back(&block);
  }

  /// What has come for a slot that the member owns. Empty it before the next round.
  [[nodiscard]] std::optional<M>& inbox(Slot slot) const { return inbox_[slot]; }

  /// Collective. Calls send(triplet, mail) for each edge that is `active`, and fills the inboxes.
  template <class Send>
  void run_round(const VertexStates<VD>& states, Active active, const Send& send) {
    shard_.for_each_part([&](const Shard::Part& part, unsigned thread) { scan(part, thread, states, active, send); });
    empty_outboxes();
    shard_.send_to_owners(
        std::views::iota(shard_.owned(), shard_.slots()) |
            std::views::filter([this](Slot ghost) { return inbox_[ghost].has_value(); }),
        [this](Slot ghost) { return *std::exchange(inbox_[ghost], std::nullopt); },
        [this](Slot slot, M message) { Post::deliver(inbox_[slot], std::move(message), merge_); });
    if constexpr (!serial::Flat<M>) {
      heap_ = {};
      heap_ = reserve(shard_.gang(), serial::heap_bytes_of_rows<std::optional<M>>(inbox_.span()));
    }
  }

 private:
  using Post = Mail<M, Merge>;
  using Letter = std::pair<Index, M>;  ///< for a mirror

  template <class Send>
  void scan(const Shard::Part& part, unsigned thread, const VertexStates<VD>& states, Active active, const Send& send) {
    const Block<VD, ED>& block = *blocks_[part.number];
    const Adjacency& adjacency = block.adjacency;
    const std::span<const VD> values = states.values();
    const std::span<std::optional<M>> boxes = mirror_boxes_[thread];
    const std::span<bool> active_mirrors = active_mirrors_[thread].first(adjacency.mirrors());
    part.gather(states.active(), active_mirrors);
    const bool any_source = active != Active::target && std::ranges::contains(active_mirrors, true);

    bool wrote_to_source = false;
    for (Index target = 0, edge = 0; edge < adjacency.edges(); edge = adjacency.first_edge[++target]) {
      const Slot slot = part.first + target;
      const bool every_edge = states.active()[slot] && (active == Active::target || active == Active::either);
      if (!every_edge && (!any_source || (active == Active::both && !states.active()[slot]))) continue;
      std::optional<M> total;
      for (const Index end = adjacency.first_edge[target + 1]; edge < end; ++edge) {
        const Index source = adjacency.sources[edge];
        if (!every_edge && !active_mirrors[source]) continue;
        const Post mail(boxes[source], total, wrote_to_source, merge_);
        send(block.triplet(edge, source, target, values[part.mirror_slots[source]], values[slot]), mail);
      }
      inbox_[slot] = std::move(total);
    }

    if (!wrote_to_source) return;
    for (Index mirror = 0; mirror < adjacency.mirrors(); ++mirror)
      if (boxes[mirror]) outboxes_[part.number].emplace_back(mirror, *std::exchange(boxes[mirror], std::nullopt));
  }

  /// A thread takes the letters for one owning partition from every outbox.
  void empty_outboxes() {
    if (std::ranges::all_of(outboxes_, [](const auto& letters) { return letters.empty(); })) return;
    const storage::Charge charge = reserve(shard_.gang(), serial::heap_bytes(outboxes_));
    shard_.parallel_for(
        blocks_.front()->adjacency.first_mirror.size() - 1, [&](std::size_t owner, unsigned /*thread*/) {
          for (const Shard::Part& part : shard_.parts()) {
            std::vector<Letter>& letters = outboxes_[part.number];
            auto letter = std::ranges::lower_bound(letters, part.adjacency.first_mirror[owner], {}, &Letter::first);
            for (; letter != letters.end() && letter->first < part.adjacency.first_mirror[owner + 1]; ++letter)
              Post::deliver(inbox_[part.mirror_slots[letter->first]], std::move(letter->second), merge_);
          }
        });
    for (auto& letters : outboxes_) letters = std::vector<Letter>();
  }

  Shard& shard_;
  const Merge& merge_;
  std::vector<const Block<VD, ED>*> blocks_;
  MemberArray<std::optional<M>> inbox_;
  ThreadArrays<std::optional<M>> mirror_boxes_;
  ThreadArrays<bool> active_mirrors_;
  std::vector<std::vector<Letter>> outboxes_;  ///< by part, in the order of its mirrors
  storage::Charge heap_;
};

}  // namespace sluice::graph
