// One ExecutePlan request, from its start until the client releases it. It outlives its call, so that a client whose
// connection broke can reattach and go on where it was.
#pragma once
#include <atomic>
#include <deque>
#include <mutex>
#include <vector>

#include "sluice/base/clock.hpp"
#include "sluice/connect/protocol/message.hpp"
#include "sluice/connect/server/transport.hpp"

namespace sluice::connect {

/// One thread produces its responses. Any may do the rest.
class Operation : public std::enable_shared_from_this<Operation> {
 public:
  /// From an ExecutePlanRequest.
  Operation(Message request, std::string server_session_id);

  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] const std::vector<std::string>& tags() const { return tags_; }
  /// The group of its jobs.
  [[nodiscard]] const std::string& group() const { return group_; }
  [[nodiscard]] bool is_reattachable() const { return is_reattachable_; }

  /// Sends an ExecutePlanResponse, once the client has taken enough of the earlier ones. Throws JobCancelled if the
  /// operation has ended.
  void respond(const OwnedMessage& response);
  /// Ends it. Returns false if it had ended already, in which case that end stands.
  bool end(CallStatus status);
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  /// Whether its thread is still at work, which it may be for a while after an interrupt has ended it.
  std::atomic<bool> is_running{true};

  /// Sends `call` the responses after the given one, or all of them for "". Throws SqlError if they are gone.
  void attach(const std::shared_ptr<Call>& call, const std::string& last_response_id);
  /// Forgets the responses up to and including this one.
  void release_until(const std::string& response_id);
  /// Whether it has had no call for too long. One thread asks, now and then.
  [[nodiscard]] bool is_abandoned(Clock::time_point now);
  /// Ends it if need be, and forgets all responses. A call that attaches later gets `status`.
  void discard(const CallStatus& status);

 private:
  [[nodiscard]] Payload stamped(const OwnedMessage& response) const;
  void keep(Payload response);
  void forget_first();
  void announce_change();

  const std::string id_;
  const std::string session_id_;
  const std::string server_session_id_;
  const std::string group_;
  const std::vector<std::string> tags_;
  bool is_reattachable_ = false;

  std::mutex mutex_;
  std::shared_ptr<Call> call_;
  /// A response's id is its number, from 1. These are the last of the `produced_`.
  std::deque<Payload> kept_;
  std::size_t kept_bytes_ = 0;
  std::uint64_t produced_ = 0;
  /// What has been produced since its call broke.
  std::size_t undelivered_bytes_ = 0;
  std::optional<CallStatus> status_;
  std::atomic<bool> has_ended_{false};
  std::atomic<unsigned> changes_{0};
  std::optional<Clock::time_point> detached_since_;
};

}  // namespace sluice::connect
