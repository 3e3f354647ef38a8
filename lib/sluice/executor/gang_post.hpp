// Messages between two members of a gang.
#pragma once
#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "sluice/comm/gang_link.hpp"
#include "sluice/executor/ballot.hpp"

namespace sluice::executor {

/// A member that has waited a while for a message asks its sender what that is doing, and the question is passed along
/// a chain of waiting members. So a wait that can never end becomes an error. Thread-safe.
class GangPost {
 public:
  /// `peers` has each member's peer, and those from `first` on that are this one's are local.
  GangPost(comm::GangLink& link, std::vector<int> peers, int first, std::size_t locals);

  void send(int from, int to, int tag, std::uint64_t type, const SharedBytes& value);
  /// Calls `check` while it waits. Throws UsageError if the message cannot come, or is of another type.
  [[nodiscard]] SharedBytes receive(int to, int from, int tag, std::uint64_t type, FunctionRef<void()> check);

  /// Call it as a member enters a collective call.
  void note_collective(int member, const Signature& signature);
  /// Takes in letters and answers questions. Members call it while they wait for anything.
  void serve();

  /// The messages that the member has sent, less those that it has received; it wraps around.
  [[nodiscard]] std::uint64_t balance(int member);
  /// Whether a question, which nobody counts, may still be under way.
  [[nodiscard]] bool has_asked() const { return has_asked_; }

 private:
  struct Letter {
    enum class Kind : std::uint8_t { value, question, verdict };
    Kind kind = Kind::value;
    int from = 0;
    int to = 0;
    int tag = 0;
    std::uint64_t type = 0;
    SharedBytes value = {};
    // For a question and its verdict.
    std::vector<int> chain = {};  // of waiting members
    std::uint64_t wait = 0;       // which of the first one's waits it is
    std::uint64_t arrived = 0;    // at `from`, of the values of `to`
    std::uint64_t collectives = 0;
    std::string verdict = {};
  };

  struct Desk {
    std::map<std::pair<int, int>, std::deque<Letter>> inbox;  // by sender and tag
    std::map<int, std::uint64_t> sent, arrived;               // by the other member
    std::uint64_t balance = 0;
    std::optional<std::pair<int, int>> awaited;
    std::uint64_t waits = 0;
    std::string verdict;
    Signature last_call;  // it stays as it is while `collectives` is ahead of another member's
    std::atomic<std::uint64_t> collectives{0};
  };

  [[nodiscard]] Desk& desk(int member) { return desks_[static_cast<std::size_t>(member - first_)]; }
  void dispatch(Letter letter);
  [[nodiscard]] std::optional<Letter> take_in(Letter letter);
  [[nodiscard]] std::optional<Letter> pass_on(Letter question, int member);

  comm::GangLink& link_;
  const std::vector<int> peers_;
  const int first_;
  std::mutex mutex_;  // never held while calling MPI
  std::mutex serving_;
  std::vector<Desk> desks_;
  std::atomic<bool> has_asked_{false};
};

}  // namespace sluice::executor
