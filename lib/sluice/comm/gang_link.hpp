// MPI for the ranks of one gang, here called peers. Any thread may call it, and takes the lock on MPI itself.
#pragma once
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "sluice/base/buffer.hpp"
#include "sluice/base/function_ref.hpp"
#include "sluice/base/reduction.hpp"
#include "sluice/comm/handle.hpp"
#include "sluice/comm/world.hpp"

namespace sluice::comm {

/// A peer has died, or has given the gang up. It is no std::exception, which users' code might catch.
struct GangBroken {};

class GangLink {
 public:
  /// Collective over all survivors, also those not among `ranks`, which are ascending.
  GangLink(World& world, std::span<const int> ranks, bool with_raw_communicator);
  ~GangLink();

  /// Negative on a rank that is not one.
  [[nodiscard]] int peer() const;
  [[nodiscard]] int peers() const;

  /// Merges the peers' ballots in a butterfly of small messages. `ballot` is the whole buffer, which may not exceed
  /// MPI's eager limit, and its first `size` bytes are this peer's. merge(lower, higher) leaves the outcome in
  /// `lower`, and returns its size. Since ballots may differ in kind and size, mismatched calls cannot hang here.
  void vote(std::span<std::byte> ballot, std::size_t size, FunctionRef<std::size_t(std::byte*, const std::byte*)> merge,
            FunctionRef<void()> while_idle);
  /// Stands in for this peer's next vote, and does not wait. Never throws.
  void withdraw(ByteSpan ballot);

  // These block inside MPI, so they are only for when a vote has shown that all peers are about to make the same call.

  void all_reduce(std::span<std::byte> values, Reduction reduction);
  void broadcast(std::span<std::byte> bytes, int root);
  /// One span for each peer. This peer's own are ignored.
  void exchange(std::span<const ByteSpan> outgoing, std::span<const std::span<std::byte>> incoming);
  [[nodiscard]] std::vector<SharedBytes> exchange(std::vector<SharedBytes> outgoing);

  /// Does not wait. The size must be a multiple of 8.
  void post(int to, SharedBytes letter);
  [[nodiscard]] std::optional<SharedBytes> take_letter();

  /// The calling thread keeps the lock on MPI until give_back(), which says whether it had it. Errors on the
  /// communicator are thrown.
  [[nodiscard]] Handle borrow();
  bool give_back();

  /// Ends every call on the gang's communicators, on all peers. False if MPI cannot do that.
  bool revoke();
  /// No message is under way, so the communicators can be freed. Otherwise they never are, lest a later one that has
  /// the same context get their messages.
  void mark_clean();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice::comm
