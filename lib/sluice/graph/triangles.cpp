// Triangle counting. Each vertex keeps only its neighbours of higher degree, so no list is longer than √(2 × edges)
// and each triangle is found once, at its lowest corner. A member borrows its ghosts' lists from one other member at a
// time, so it never holds more than two members' shares of the edges.
#include <atomic>
#include <numeric>

#include "sluice/graph/algorithms.hpp"

namespace sluice::graph {
namespace {

using Counted = std::pair<VertexId, std::int64_t>;

/// Works on a graph that has each edge both ways.
class TriangleCounter {
 public:
  explicit TriangleCounter(Shard& shard)
      : shard_(shard),
        gang_(shard.gang()),
        higher_(gang_, shard.slots(), {}),
        counts_(gang_, shard.slots(), 0),
        positions_(gang_, shard.slots(), 0) {}

  void run(Emit<Counted> emit) {
    keep_higher_neighbours();
    count_through(0, shard_.owned());
    if (gang_.size() > 1) count_through_ghosts();
    shard_.for_each_vertex([&](Slot slot, VertexId id) { emit(id, counts_[slot]); });
  }

 private:
  void keep_higher_neighbours() {
    const MemberArray<Index> degrees(gang_, shard_.slots());
    for (const Shard::Part& part : shard_.parts()) {
      for (Index v = 0; v < part.adjacency.vertices(); ++v) degrees[part.first + v] = part.adjacency.in_degree(v);
      own_lists_.emplace_back(gang_, part.adjacency.edges());
    }
    shard_.refresh_ghosts(degrees.span());

    const ThreadArrays<Index> tables(gang_, shard_.most_mirrors());
    shard_.for_each_part([&](const Shard::Part& part, unsigned thread) {
      const Adjacency& adjacency = part.adjacency;
      const std::span<Index> mirror_degrees = tables[thread];
      part.gather(degrees.span(), mirror_degrees);
      Slot* first = own_lists_[part.number].span().data();
      for (Index v = 0; v < adjacency.vertices(); ++v) {
        const Index degree = adjacency.in_degree(v);
        Slot* last = first;
        for (const Index mirror : adjacency.sources_of(v)) {
          const Index theirs = mirror_degrees[mirror];
          *last = part.mirror_slots[mirror];
          last += (theirs == degree ? adjacency.mirror_ids[mirror] > adjacency.ids[v] : theirs > degree) ? 1 : 0;
        }
        std::sort(first, last);
        last = std::unique(first, last);
        higher_[part.first + v] = {std::exchange(first, last), last};
      }
    });
    for (const auto list : higher_.span()) longest_ = std::max(longest_, list.size());
  }

  /// Counts the triangles whose lowest corner is owned, and whose middle corner has a slot in [first, last).
  void count_through(Slot first, Slot last) {
    constexpr Slot kVerticesPerTask = 64;
    const ThreadArrays<Index> tallies(gang_, longest_ + 1, 0);
    const ThreadArrays<Index> matches(gang_, longest_ + 1);
    shard_.parallel_for(ceil_div(shard_.owned(), kVerticesPerTask), [&](std::size_t task, unsigned thread) {
      const std::size_t end = std::min<std::size_t>(shard_.owned(), (task + 1) * kVerticesPerTask);
      for (auto slot = static_cast<Slot>(task * kVerticesPerTask); slot < end; ++slot)
        count_at(slot, first, last, positions_[thread].data(), tallies[thread].data(), matches[thread].data());
    });
  }

  /// `positions` and `tallies` are zero before and after. Both number the lowest corner's neighbours from 1.
  void count_at(Slot lowest, Slot first, Slot last, Index* positions, Index* tallies, Index* matches) {
    const std::span<const Slot> neighbours = higher_[lowest];
    const auto begin = std::ranges::lower_bound(neighbours, first);
    const std::span<const Slot> middles(begin, std::lower_bound(begin, neighbours.end(), last));
    if (middles.empty() || neighbours.size() < 2) return;

    for (Index i = 0; i < neighbours.size(); ++i) positions[neighbours[i]] = i + 1;
    std::int64_t total = 0;
    for (const Slot middle : middles) {
      // Whether a corner matches cannot be predicted, so every one is written and only a match is kept.
      Index found = 0;
      for (const Slot highest : higher_[middle]) {
        const Index position = positions[highest];
        matches[found] = position;
        found += position != 0 ? 1 : 0;
      }
      for (Index i = 0; i < found; ++i) ++tallies[matches[i]];
      tallies[positions[middle]] += found;
      total += found;
    }
    add(lowest, total);
    for (Index i = 0; i < neighbours.size(); ++i) {
      add(neighbours[i], std::exchange(tallies[i + 1], 0));
      positions[neighbours[i]] = 0;
    }
  }

  void add(Slot slot, std::int64_t count) {
    if (count != 0) std::atomic_ref(counts_[slot]).fetch_add(count, std::memory_order_relaxed);
  }

  void count_through_ghosts() {
    const MemberArray<Address> addresses(gang_, shard_.slots());
    std::iota(addresses.span().begin(), addresses.span().end(), shard_.first_address());
    shard_.refresh_ghosts(addresses.span());
    constexpr std::size_t kBytesPerEntry = 40;
    const storage::Charge table = reserve(gang_, kBytesPerEntry * shard_.slots());
    const IndexById slots = index_by_id(addresses.span());

    for (int turn = 1; turn < gang_.size(); ++turn) {
      const int lender = (gang_.rank() + gang_.size() - turn) % gang_.size();
      const MemberArray<Slot> borrowed = swap_lists((gang_.rank() + turn) % gang_.size(), lender, addresses.span(), slots);
      count_through(shard_.first_ghost_from(lender), shard_.first_ghost_from(lender + 1));
    }
    shard_.send_to_owners(
        std::views::iota(shard_.owned(), shard_.slots()), [this](Slot ghost) { return counts_[ghost]; },
        [this](Slot slot, std::int64_t count) { counts_[slot] += count; });
  }

  /// Lends `borrower` the lists of its ghosts, and points the ghosts from `lender` at theirs, which the result holds.
  /// Lists travel as addresses. A vertex that has no slot here is in none of this member's triangles, and is dropped.
  MemberArray<Slot> swap_lists(int borrower, int lender, std::span<const Address> addresses, const IndexById& slots) {
    std::vector<std::vector<Index>> lengths(gang_.size());
    for (const Slot slot : shard_.exports_to(borrower)) lengths[borrower].push_back(higher_[slot].size());
    const std::vector<Index> their_lengths = std::move(gang_.all_to_all(lengths)[lender]);
    std::vector<std::size_t> starts{0};
    for (const Index length : their_lengths) starts.push_back(starts.back() + length);

    const MemberArray<Address> lent(gang_, std::accumulate(lengths[borrower].begin(), lengths[borrower].end(), std::size_t{0}));
    const MemberArray<Address> received(gang_, starts.back());
    for (std::size_t next = 0; const Slot slot : shard_.exports_to(borrower))
      for (const Slot neighbour : higher_[slot]) lent[next++] = addresses[neighbour];
    std::vector<std::span<const Address>> outgoing(gang_.size());
    std::vector<std::span<Address>> incoming(gang_.size());
    outgoing[borrower] = lent.span();
    incoming[lender] = received.span();
    gang_.all_to_all(outgoing, incoming);

    constexpr std::size_t kListsPerTask = 1024;
    MemberArray<Slot> borrowed(gang_, starts.back());
    shard_.parallel_for(ceil_div(their_lengths.size(), kListsPerTask), [&](std::size_t task, unsigned /*thread*/) {
      for (std::size_t i = task * kListsPerTask; i < std::min(their_lengths.size(), (task + 1) * kListsPerTask); ++i) {
        std::size_t end = starts[i];
        for (const Address address : received.span().subspan(starts[i], their_lengths[i]))
          if (const auto found = slots.find(address); found != slots.end()) borrowed[end++] = found->second;
        higher_[shard_.first_ghost_from(lender) + i] = borrowed.span().subspan(starts[i], end - starts[i]);
      }
    });
    return borrowed;
  }

  Shard& shard_;
  Gang& gang_;
  std::vector<MemberArray<Slot>> own_lists_;   ///< by part
  MemberArray<std::span<const Slot>> higher_;  ///< by slot; an owned vertex's ascend
  std::size_t longest_ = 0;                    ///< of an owned vertex's lists
  MemberArray<std::int64_t> counts_;
  ThreadArrays<Index> positions_;
};

}  // namespace

Vertices<std::int64_t> triangle_count(const Topology& graph) {
  const auto count = [](Gang& gang, GangRows<Adjacency>& parts, Emit<Counted> emit) {
    Shard shard(gang, parts);
    TriangleCounter(shard).run(emit);
  };
  return graph.both_ways().adjacency().barrier(kGraphMembers).map_partitions<Counted>(count);
}

}  // namespace sluice::graph
