// The Spark Connect server, which runs in the driver.
#pragma once
#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <string>

namespace sluice {
class Context;
}

namespace sluice::connect {

/// It listens on loopback only, and serves only those who know its URL.
class Server {
 public:
  /// Port 0 is any that is free. Throws UsageError if it is taken. It `resumes` an interrupted run if its client
  /// is sure to repeat that run's requests, as the same script does.
  Server(Context& context, std::uint16_t port, bool resumes);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  /// Stops the clients' queries and streams, and frees their sessions.
  ~Server();

  /// It holds the token, so it is a secret.
  [[nodiscard]] const std::string& url() const;
  /// The server's child processes do not keep a session alive, except this one.
  static void count_as_client(pid_t child);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice::connect
