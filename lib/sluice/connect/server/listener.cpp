#include "sluice/connect/server/listener.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <charconv>
#include <cstring>

#include "sluice/base/error.hpp"

namespace sluice::connect {
namespace {

union SocketAddress {
  sockaddr_in6 v6;
  sockaddr_in v4;
  sockaddr any;

  [[nodiscard]] bool is_v6() const { return any.sa_family == AF_INET6; }
  [[nodiscard]] std::uint16_t port() const { return ntohs(is_v6() ? v6.sin6_port : v4.sin_port); }
};

void switch_on(const io::Descriptor& socket, int level, int option) {
  constexpr int kOn = 1;
  ::setsockopt(socket.number(), level, option, &kOn, sizeof kOn);
}

/// Returns errno, or else adds the socket and sets `port`.
int listen_on_loopback(int family, std::uint16_t& port, std::vector<io::Descriptor>& sockets) {
  io::Descriptor socket(::socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!socket.is_open()) return errno;
  switch_on(socket, SOL_SOCKET, SO_REUSEADDR);  // unlike SO_REUSEPORT, it lets nobody share a port that is listening
  SocketAddress address{};
  if (family == AF_INET6)
    address.v6 = {AF_INET6, htons(port), 0, in6addr_loopback, 0};
  else
    address.v4 = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = family == AF_INET6 ? sizeof address.v6 : sizeof address.v4;
  if (::bind(socket.number(), &address.any, size) != 0 || ::listen(socket.number(), SOMAXCONN) != 0 ||
      ::getsockname(socket.number(), &address.any, &size) != 0)
    return errno;
  port = address.port();
  sockets.push_back(std::move(socket));
  return 0;
}

}  // namespace

Listener::Listener(std::uint16_t port) : stopping_(::eventfd(0, EFD_CLOEXEC)) {
  if (!stopping_.is_open()) io::throw_file_error("make", "an eventfd");
  constexpr int kTriesForAnyPort = 100;
  for (int tries = 1;; ++tries) {
    sockets_.clear();
    port_ = port;
    int failure = listen_on_loopback(AF_INET, port_, sockets_);
    if (failure == 0) {
      failure = listen_on_loopback(AF_INET6, port_, sockets_);
      if (failure == 0 || failure == EAFNOSUPPORT || failure == EADDRNOTAVAIL) return;  // a machine may lack IPv6
    }
    if (port != 0 || failure != EADDRINUSE || tries == kTriesForAnyPort)
      throw UsageError(fmt::format("cannot listen on port {} of localhost: {}{}", port_, std::strerror(failure),
                                   port != 0 ? "; without --port, a free one is chosen" : ""));
  }
}

void Listener::start(std::function<void(io::Descriptor)> serve) {
  serve_ = std::move(serve);
  thread_ = std::thread([this] { watch(); });
}

void Listener::stop() {
  if (!thread_.joinable()) return;
  ::eventfd_write(stopping_.number(), 1);
  thread_.join();
}

std::shared_ptr<const Connection> Listener::connection_of(std::string_view peer) const {
  Key key{peer.starts_with("ipv6"), 0};
  const std::string_view port = peer.substr(peer.rfind(':') + 1);
  std::from_chars(port.data(), port.data() + port.size(), key.second);
  const std::scoped_lock lock(mutex_);
  const auto found = watched_.find(key);
  return found != watched_.end() ? found->second.connection : nullptr;
}

void Listener::watch() {
  for (std::vector<pollfd> polled;; polled.clear()) {
    for (const auto& [key, watched] : watched_) polled.push_back({watched.socket.number(), POLLRDHUP, 0});
    for (const io::Descriptor& socket : sockets_) polled.push_back({socket.number(), POLLIN, 0});
    polled.push_back({stopping_.number(), POLLIN, 0});
    if (::poll(polled.data(), polled.size(), -1) < 0) continue;
    if (polled.back().revents != 0) return;

    auto event = polled.begin();
    for (auto each = watched_.begin(); each != watched_.end();) {
      if (event++->revents == 0) {
        ++each;
        continue;
      }
      each->second.connection->is_open = false;
      const std::scoped_lock lock(mutex_);
      each = watched_.erase(each);
    }
    for (const io::Descriptor& socket : sockets_)
      if (event++->revents != 0) accept_from(socket.number());
  }
}

void Listener::accept_from(int socket) {
  SocketAddress address{};
  socklen_t size = sizeof address;
  io::Descriptor accepted(::accept4(socket, &address.any, &size, SOCK_CLOEXEC | SOCK_NONBLOCK));
  io::Descriptor copy(accepted.is_open() ? ::fcntl(accepted.number(), F_DUPFD_CLOEXEC, 0) : -1);
  if (!copy.is_open()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));  // descriptors may have run out for now
    return;
  }
  switch_on(accepted, IPPROTO_TCP, TCP_NODELAY);
  {
    const std::scoped_lock lock(mutex_);
    Watched& watched = watched_[{address.is_v6(), address.port()}];
    if (watched.connection) watched.connection->is_open = false;
    watched = {std::move(copy), std::make_shared<Connection>(address.port(), port_)};
  }
  serve_(std::move(accepted));
}

}  // namespace sluice::connect
