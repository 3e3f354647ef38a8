// Tells a client that has vanished from one that is only idle.
//
// A closed connection does not say which, as gRPC's clients hang up after half an hour without a call. But clients
// connect through loopback, so /proc usually names their process, which is there until it ends. Behind a tunnel, how
// long the connection had been quiet has to decide.
#pragma once
#include <sys/types.h>

#include <optional>
#include <string>

#include "sluice/base/clock.hpp"
#include "sluice/connect/server/listener.hpp"

namespace sluice::connect {

/// The server's children do not count as clients, except this one, which runs a script.
void count_as_client(pid_t child);

/// Of the clients of one session.
class Presence {
 public:
  /// Notes a request, from any thread. Returns whether the connection is new, so that check() should follow soon.
  bool note(const std::shared_ptr<const Connection>& connection);
  /// Whether a client is there or may return. One thread calls it, now and then.
  [[nodiscard]] bool check(Clock::time_point now);

 private:
  struct Process {
    pid_t id;
    std::string start;  // which tells it from a later one with that id

    bool operator==(const Process&) const = default;
  };
  enum class Origin : std::uint8_t { process, tunnel, server };

  [[nodiscard]] Origin examine(const Connection& connection);

  std::mutex mutex_;
  std::map<std::shared_ptr<const Connection>, Clock::time_point> last_requests_;

  std::map<std::shared_ptr<const Connection>, Origin> origins_;
  std::vector<Process> processes_;
  std::optional<Clock::time_point> deadline_;
};

}  // namespace sluice::connect
