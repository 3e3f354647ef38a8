// What the tasks of a barrier stage use to work together.
#pragma once
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sluice/base/reduction.hpp"
#include "sluice/executor/gang_member.hpp"
#include "sluice/serial/codec.hpp"
#include "sluice/serial/type_tag.hpp"

namespace sluice {

/// One member's view of its gang, for one thread at a time. Every member makes the same collective calls in the same
/// order; if they differ, or one returns early, the job fails with a message that names the members. Values are of
/// any type that can be a row.
///
/// If a member throws or a rank dies, the others' calls end their tasks, and the whole gang starts again, on the slots
/// that are left.
class Gang {
 public:
  explicit Gang(executor::GangMember& member) : member_(member) {}

  /// From 0. Members have the input's partitions in this order.
  [[nodiscard]] int rank() const { return member_.rank(); }
  [[nodiscard]] int size() const { return member_.size(); }
  /// Of each member.
  [[nodiscard]] std::vector<std::string> hosts() const { return member_.hosts(); }
  /// The threads that this member's OpenMP regions have.
  [[nodiscard]] unsigned cores() const { return member_.cores(); }

  // Collective calls.

  void barrier() { member_.barrier(); }

  /// Every member ends up with the same bits.
  template <Reducible T, std::size_t N>
  void all_reduce(std::span<T, N> values, Reduce how) {
    member_.all_reduce(std::as_writable_bytes(values), Reduction::of<T>(how));
  }
  template <Reducible T>
  [[nodiscard]] T all_reduce(T value, Reduce how) {
    all_reduce(std::span(&value, 1), how);
    return value;
  }

  /// Sets `value` to that of member `root`.
  template <class T>
  void broadcast(T& value, int root) {
    const SharedBytes bytes =
        member_.broadcast(rank() == root ? serial::to_bytes(value) : SharedBytes(), root, serial::type_tag<T>());
    if (rank() != root) value = serial::from_bytes<T>(bytes);
  }

  /// Each member's value.
  template <class T>
  [[nodiscard]] std::vector<T> all_gather(const T& value) {
    return decoded<T>(member_.all_gather(serial::to_bytes(value), serial::type_tag<T>()));
  }

  /// Gives outgoing[m] to member m, and returns what each member had for this one.
  template <class T>
  [[nodiscard]] std::vector<T> all_to_all(const std::vector<T>& outgoing) {
    std::vector<SharedBytes> encoded;
    encoded.reserve(outgoing.size());
    for (const T& value : outgoing) encoded.push_back(serial::to_bytes(value));
    return decoded<T>(member_.all_to_all(std::move(encoded), serial::type_tag<T>()));
  }
  /// The same for arrays whose lengths both sides know. With a member a rank, nothing is copied on the way.
  template <serial::Flat T>
  void all_to_all(const std::vector<std::span<const T>>& outgoing, const std::vector<std::span<T>>& incoming) {
    std::vector<ByteSpan> from(outgoing.size());
    std::vector<std::span<std::byte>> into(incoming.size());
    for (std::size_t m = 0; m < from.size(); ++m) from[m] = std::as_bytes(outgoing[m]);
    for (std::size_t m = 0; m < into.size(); ++m) into[m] = std::as_writable_bytes(incoming[m]);
    member_.all_to_all(from, into, serial::type_tag<T>());
  }

  /// Keeps member 0's `state` for a restart of the gang, and in the checkpoint folder, if there is one, for a later
  /// run. Either may have another number of members, so it is state that all members share.
  template <class T>
  void save(const T& state) {
    member_.save(rank() == 0 ? serial::to_bytes(serial::type_tag<T>(), state) : SharedBytes());
  }

  // Other calls.

  /// What was last saved before this start of the gang.
  template <class T>
  [[nodiscard]] std::optional<T> restore() const {
    const std::optional<SharedBytes> state = member_.restore(serial::type_tag<T>());
    return state ? std::optional<T>(serial::from_bytes<T>(*state)) : std::nullopt;
  }
  /// Whether --save-every has passed since the last save, or a signal has asked the program to stop; it then stops
  /// once the gang has saved. It costs nothing, and all members get the answer as of their last collective call.
  [[nodiscard]] bool save_is_due() { return member_.save_is_due(); }
  /// Whether there is a checkpoint folder, so that what is saved outlives this run.
  [[nodiscard]] bool saves_are_durable() const { return member_.saves_are_durable(); }

  /// Never blocks. Messages from one member to another with one tag arrive in order.
  template <class T>
  void send(int to, const T& value, int tag = 0) {
    member_.send(to, tag, serial::type_tag<T>(), serial::to_bytes(value));
  }
  template <class T>
  [[nodiscard]] T receive(int from, int tag = 0) {
    return serial::from_bytes<T>(member_.receive(from, tag, serial::type_tag<T>()));
  }

  /// Passes a value, such as a round's loss, to the callback of Barrier::on_message. It does not wait for other
  /// members.
  template <class T>
  void tell_driver(const T& value) {
    member_.tell_driver(serial::to_bytes(serial::type_tag<T>(), value));
  }

  /// With Members::per_rank: converts to an MPI_Comm whose ranks are the members. From this call on, this task is
  /// the only one in its process to call MPI.
  [[nodiscard]] comm::Handle communicator() { return member_.communicator(); }

  /// Counts memory that the member allocates against its rank's budget, for as long as the result lives. Throws a
  /// MemoryError that names `what` if there is no room.
  [[nodiscard]] storage::Charge reserve(std::size_t bytes, std::string_view what) const {
    return member_.reserve(bytes, what);
  }

 private:
  template <class T>
  static std::vector<T> decoded(std::vector<SharedBytes> encoded) {
    std::vector<T> values;
    values.reserve(encoded.size());
    for (SharedBytes& bytes : encoded) values.push_back(serial::from_bytes<T>(std::exchange(bytes, {})));
    return values;
  }

  executor::GangMember& member_;
};

}  // namespace sluice
