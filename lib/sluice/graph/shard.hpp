// A gang member's share of a graph, and how values travel between members.
#pragma once
#include <algorithm>
#include <vector>

#include "sluice/graph/adjacency.hpp"
#include "sluice/graph/member_array.hpp"
#include "sluice/rdd/rdd.hpp"

namespace sluice::graph {

/// A gang with a member a rank, whose threads share out its partitions. A member would compute its rows on one thread,
/// so an ordinary job first fills the caches behind them, on every slot.
template <class Row>
[[nodiscard]] Barrier<Row> in_gang(const Rdd<Row>& rows) {
  rows.for_each([](const Row& /*row*/) {});
  return rows.barrier(Members::per_rank_without_mpi);
}

/// The position of a vertex in a member's arrays. First come the vertices that it owns, partition by partition. Then
/// come its *ghosts*: other members' vertices that its partitions mirror, once each, member by member.
using Slot = std::uint32_t;

/// The position of a vertex among those that the members own, taken in order.
using Address = std::int64_t;

/// It is made anew whenever a gang starts, in time that grows with the mirrors and not with the edges. So the cached
/// adjacency suits a gang of any size.
class Shard {
 public:
  struct Part {
    const Adjacency& adjacency;
    std::size_t number;            ///< among the member's parts
    Slot first;                    ///< of its vertices
    std::span<Slot> mirror_slots;  ///< of each mirror

    /// Copies the value of each mirror to `table`. Edges then read from an array that is small enough to stay in cache.
    template <class T>
    void gather(std::span<T> values, std::span<T> table) const {
      for (std::size_t mirror = 0; mirror < mirror_slots.size(); ++mirror) table[mirror] = values[mirror_slots[mirror]];
    }
  };

  /// Collective. The rows must outlive it. Each is an Adjacency, or has one as its member `adjacency`.
  template <class Row>
  Shard(Gang& gang, const GangRows<Row>& rows) : gang_(gang) {
    for (const Row& row : rows) {
      if constexpr (std::is_same_v<Row, Adjacency>)
        parts_.push_back({row, parts_.size(), 0, {}});
      else
        parts_.push_back({row.adjacency, parts_.size(), 0, {}});
    }
    connect();
  }

  [[nodiscard]] Gang& gang() const { return gang_; }
  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }
  [[nodiscard]] const Part& part_of(Slot owned) const {
    return *std::prev(std::ranges::upper_bound(parts_, owned, {}, &Part::first));
  }
  /// In any one of the parts.
  [[nodiscard]] Index most_mirrors() const { return most_mirrors_; }

  [[nodiscard]] Slot owned() const { return first_ghost_.front(); }
  [[nodiscard]] Slot slots() const { return first_ghost_.back(); }
  /// Member `size()` gives slots().
  [[nodiscard]] Slot first_ghost_from(int member) const { return first_ghost_[member]; }
  /// The vertices of this member that another has as ghosts, in the order in which it has them.
  [[nodiscard]] std::span<const Slot> exports_to(int member) const {
    return exports_.span().subspan(first_export_[member], first_export_[member + 1] - first_export_[member]);
  }

  [[nodiscard]] std::int64_t vertices_in_graph() const { return first_address_.back(); }
  /// Of slot 0.
  [[nodiscard]] Address first_address() const { return first_address_[gang_.rank()]; }
  [[nodiscard]] bool owns(Address address) const {
    return address >= first_address() && address < first_address() + owned();
  }
  [[nodiscard]] int owner_of(Address address) const { return run_of(first_address_, address); }

  /// Calls work(task, thread) for each task below `tasks`, on the member's threads. Rethrows the first error.
  void parallel_for(std::size_t tasks, FunctionRef<void(std::size_t, unsigned)> work) const;
  /// Calls work(begin, end, thread) likewise, for runs of at most `grain` that make up [0, count).
  void parallel_ranges(std::size_t count, std::size_t grain,
                       FunctionRef<void(std::size_t, std::size_t, unsigned)> work) const;
  /// Calls work(part, thread) likewise.
  void for_each_part(FunctionRef<void(const Part&, unsigned)> work) const;

  /// Calls visit(slot, id) for each vertex that the member owns, in order, on this thread.
  template <class Visit>
  void for_each_vertex(Visit visit) const {
    for (const Part& part : parts_)
      for (Index v = 0; v < part.adjacency.vertices(); ++v) visit(part.first + v, part.adjacency.ids[v]);
  }

  // Collective calls.

  /// Gives each ghost the value that its owner has. The values arrive in place.
  template <serial::Flat T>
  void refresh_ghosts(std::span<T> values) {
    if (gang_.size() == 1) return;
    constexpr std::size_t kValuesPerTask = 1U << 16U;
    const std::span<const Slot> exports = exports_.span();
    if (packed_.span().size() < exports.size() * sizeof(T))
      packed_ = MemberArray<std::byte>(gang_, exports.size() * sizeof(T));
    T* const packed = reinterpret_cast<T*>(packed_.span().data());
    parallel_ranges(exports.size(), kValuesPerTask, [&](std::size_t begin, std::size_t end, unsigned /*thread*/) {
      for (std::size_t i = begin; i < end; ++i) packed[i] = values[exports[i]];
    });
    std::vector<std::span<const T>> outgoing;
    std::vector<std::span<T>> incoming;
    for (int member = 0; member < gang_.size(); ++member) {
      outgoing.emplace_back(packed + first_export_[member], exports_to(member).size());
      incoming.push_back(values.subspan(first_ghost_[member], first_ghost_[member + 1] - first_ghost_[member]));
    }
    gang_.all_to_all(outgoing, incoming);
  }

  /// For each owned slot that is chosen(slot), calls receive(ghost, its value) on the members that have it as a ghost.
  template <class T, class Chosen, class Receive>
  void send_to_ghosts(std::span<T> values, Chosen chosen, Receive receive) {
    Letters<T> outgoing(gang_.size());
    for (int member = 0; member < gang_.size(); ++member) {
      const std::span<const Slot> exports = exports_to(member);
      for (Slot i = 0; i < exports.size(); ++i)
        if (chosen(exports[i])) outgoing[member].emplace_back(i, values[exports[i]]);
    }
    post(outgoing, [&](int member, Slot i, T& value) { receive(first_ghost_[member] + i, std::move(value)); });
  }

  /// For each of `ghosts`, calls receive(slot, take(ghost)) on its owner, in the order of the senders.
  template <class Ghosts, class Take, class Receive>
  void send_to_owners(Ghosts&& ghosts, Take take, Receive receive) {
    using T = decltype(take(Slot{}));
    Letters<T> outgoing(gang_.size());
    for (const Slot ghost : ghosts) {
      const int member = run_of(first_ghost_, ghost);
      outgoing[member].emplace_back(ghost - first_ghost_[member], take(ghost));
    }
    post(outgoing, [&](int member, Slot i, T& value) { receive(exports_to(member)[i], std::move(value)); });
  }

 private:
  /// For each member, values with their positions among the vertices that it shares with this one.
  template <class T>
  using Letters = std::vector<std::vector<std::pair<Slot, T>>>;

  template <class T, class Receive>
  void post(const Letters<T>& outgoing, Receive receive) {
    if (gang_.size() == 1) return;
    const storage::Charge sent = reserve(gang_, 2 * serial::heap_bytes(outgoing));  // as they are, and encoded
    Letters<T> incoming = gang_.all_to_all(outgoing);
    const storage::Charge received = reserve(gang_, serial::heap_bytes(incoming));
    for (int member = 0; member < gang_.size(); ++member)
      for (auto& [position, value] : incoming[member]) receive(member, position, value);
  }

  template <class T>
  static int run_of(const std::vector<T>& starts, T value) {
    return static_cast<int>(std::ranges::upper_bound(starts, value) - starts.begin()) - 1;
  }

  void connect();
  /// Numbers the distinct vertices that the parts mirror from one partition, and returns their indexes there.
  [[nodiscard]] std::vector<Index> number_ghosts(PartitionId owner, std::span<std::uint64_t> seen,
                                                 std::span<Slot> numbers);
  /// Tells each member which of its vertices this one has as ghosts.
  void swap_ghost_lists(const std::vector<std::vector<Slot>>& imports);

  Gang& gang_;
  std::vector<Part> parts_;
  Index most_mirrors_ = 0;
  MemberArray<Slot> mirror_slots_;
  std::vector<Slot> first_ghost_;          ///< by member, and then slots()
  std::vector<Address> first_address_;     ///< by member, and then the number of vertices
  std::vector<std::size_t> first_export_;  ///< by member, and then the number of exports
  MemberArray<Slot> exports_;
  MemberArray<std::byte> packed_;
};

}  // namespace sluice::graph
