// Listens on both of localhost's addresses, and knows which connections are still open.
#pragma once
#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "sluice/io/descriptor.hpp"

namespace sluice::connect {

struct Connection {
  const std::uint16_t client_port;
  const std::uint16_t server_port;
  std::atomic<bool> is_open{true};
};

/// The sockets are Sluice's own, as gRPC would go on with one address if a stranger held the other, to whom clients
/// might then send the token. Nor does it tell when a connection closes.
class Listener {
 public:
  /// Port 0 is any that is free. Throws UsageError if it is taken on either address.
  explicit Listener(std::uint16_t port);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() { stop(); }

  [[nodiscard]] std::uint16_t port() const { return port_; }
  /// `serve` gets each new connection, on a thread of the listener's.
  void start(std::function<void(io::Descriptor)> serve);
  void stop();

  /// By Call::peer(). Null if it has closed.
  [[nodiscard]] std::shared_ptr<const Connection> connection_of(std::string_view peer) const;

 private:
  /// Whether it is IPv6, and the client's port.
  using Key = std::pair<bool, std::uint16_t>;
  struct Watched {
    io::Descriptor socket;
    std::shared_ptr<Connection> connection;
  };

  void watch();
  void accept_from(int socket);

  std::uint16_t port_ = 0;
  std::vector<io::Descriptor> sockets_;
  io::Descriptor stopping_;
  std::function<void(io::Descriptor)> serve_;
  mutable std::mutex mutex_;
  std::map<Key, Watched> watched_;  // only thread_ changes it
  std::thread thread_;
};

}  // namespace sluice::connect
