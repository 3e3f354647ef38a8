// The part of a gang that is on this rank. Its members meet in shared memory, and the last to arrive speaks to the
// other ranks for all: handing over to another thread would cost more than a small collective call does.
#pragma once
#include <atomic>
#include <exception>
#include <functional>
#include <span>
#include <vector>

#include "sluice/base/clock.hpp"
#include "sluice/executor/gang_plan.hpp"
#include "sluice/executor/gang_post.hpp"
#include "sluice/executor/protocol.hpp"

namespace sluice::executor {

/// What one member brings to a collective call, and takes away.
struct Request {
  Signature signature = {};
  std::uint64_t sum = 0;
  std::span<std::byte> values = {};
  std::vector<SharedBytes> blocks = {};
};

/// Thread-safe.
class GangSite {
 public:
  /// Collective over all ranks, also those that have no member.
  GangSite(comm::World& world, const GangPlan& plan, std::function<void(Report)> deliver);

  [[nodiscard]] comm::World& world() const { return world_; }
  [[nodiscard]] comm::GangLink& link() { return link_; }
  [[nodiscard]] GangPost& post() { return post_; }
  void deliver(Report report) const { deliver_(std::move(report)); }

  /// The members of a peer are those from this one's first up to the next one's.
  [[nodiscard]] std::size_t first_of(int peer) const { return firsts_[static_cast<std::size_t>(peer)]; }
  [[nodiscard]] int peer_of(int member) const { return peers_[static_cast<std::size_t>(member)]; }
  [[nodiscard]] std::size_t first() const { return first_; }
  /// Of the local members' current call.
  [[nodiscard]] std::span<Request* const> requests() const { return requests_; }

  /// Waits for all members on all ranks, and checks that they make the same call. One local member then runs `lead`,
  /// which may block in MPI. Throws comm::GangBroken, or the same UsageError on every member.
  void meet(int member, Request& request, FunctionRef<void(const Ballot&)> lead);
  /// For the local members, between the steps of a call that they have met for.
  void wait_for_locals();
  /// Runs one of those steps on one member, and makes what it throws everyone's failure.
  void attempt(FunctionRef<void()> step);
  void throw_if_failed() const;

  /// Makes every member's next or current wait throw, on all ranks.
  void break_up();
  [[nodiscard]] bool broken() const;
  /// The last call has ended on all ranks.
  void mark_finished() { finished_ = true; }

  [[nodiscard]] bool save_is_due();
  /// Call it in the `lead` of a save.
  void note_saved(const Ballot& ballot);
  [[nodiscard]] bool stopped() const { return stopped_; }
  /// If the gang would save durably when told that it is due, tells it so and waits until it has. It then stops.
  void stop_after_saving(Clock::duration patience);

 private:
  void vote();
  void withdraw();
  void await(std::uint64_t generation);

  comm::World& world_;
  const bool durable_;
  const std::chrono::duration<double> save_every_;
  std::function<void(Report)> deliver_;
  std::vector<int> peers_;  // of each member
  comm::GangLink link_;
  std::vector<std::size_t> firsts_;
  std::size_t first_ = 0;
  std::vector<Request*> requests_;
  GangPost post_;

  /// The meetings so far, whether the gang is broken, and the members that have arrived.
  alignas(64) std::atomic<std::uint64_t> meeting_{0};
  alignas(64) std::atomic<std::uint64_t> arrivals_{0};  // at wait_for_locals
  Ballot ballot_;
  std::exception_ptr failure_;
  Clock::time_point last_save_ = Clock::now();
  bool save_is_due_ = false;
  std::atomic<bool> withdrawn_{false}, finished_{false}, asks_when_to_save_{false}, stop_wanted_{false},
      stopped_{false};
};

}  // namespace sluice::executor
