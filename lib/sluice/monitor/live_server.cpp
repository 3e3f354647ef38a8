#include "sluice/monitor/live_server.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "sluice/base/error.hpp"
#include "sluice/base/log.hpp"
#include "sluice/base/process.hpp"
#include "sluice/base/resources.hpp"
#include "sluice/monitor/log_reader.hpp"
#include "sluice/monitor/report.hpp"
#include "sluice/monitor/terminal.hpp"
#include "sluice/monitor/wording.hpp"

namespace sluice::monitor {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Tcp = asio::ip::tcp;
using Request = http::request<http::empty_body>;
using Response = http::response<http::string_body>;
using ErrorCode = boost::system::error_code;

constexpr std::chrono::seconds kPatience{30};
constexpr std::chrono::milliseconds kPauseAfterError{100};
/// Other users of the node can connect too, and must not use up the job's descriptors.
constexpr std::size_t kMostConnections = 64;
constexpr std::size_t kTokenBytes = 16;

/// Its time does not tell how much of a guess was right.
bool same_secret(std::string_view given, std::string_view secret) {
  unsigned difference = given.size() == secret.size() ? 0 : 1;
  for (std::size_t i = 0; i < std::min(given.size(), secret.size()); ++i)
    difference |= static_cast<unsigned char>(given[i] ^ secret[i]);
  return difference == 0;
}

Response response(http::status status, const char* type, std::string body) {
  Response made(status, 11, std::move(body));
  made.set(http::field::content_type, type);
  made.set(http::field::cache_control, "no-store");
  made.set("X-Content-Type-Options", "nosniff");
  made.keep_alive(false);
  made.prepare_payload();
  return made;
}

Response refusal(http::status status, const std::string& why) { return response(status, "text/plain", why + '\n'); }

/// One request and its answer.
struct Connection {
  explicit Connection(Tcp::socket accepted) : socket(std::move(accepted)), deadline(socket.get_executor(), kPatience) {}

  Tcp::socket socket;
  asio::steady_timer deadline;
  boost::beast::flat_buffer buffer;
  Request request;
  Response answer;
};

}  // namespace

class LiveServer::Service {
 public:
  Service(std::string log, std::string run, unsigned port)
      : log_(std::move(log)),
        run_(std::move(run)),
        acceptor_(io_, {asio::ip::address_v4::loopback(), static_cast<std::uint16_t>(port)}),
        port_(acceptor_.local_endpoint().port()) {
    ::fcntl(acceptor_.native_handle(), F_SETFD, FD_CLOEXEC);
    accept();
    thread_ = std::thread([this] { io_.run(); });
  }
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service() {
    io_.stop();
    thread_.join();
  }

  [[nodiscard]] unsigned port() const { return port_; }
  [[nodiscard]] std::string address() const { return fmt::format("http://127.0.0.1:{}/{}", port_, query_); }

 private:
  void accept() {
    acceptor_.async_accept([this](ErrorCode error, Tcp::socket socket) {
      if (error) std::this_thread::sleep_for(kPauseAfterError);
      if (!error) serve(std::make_shared<Connection>(std::move(socket)));
      accept();
    });
  }

  static void hang_up(const std::weak_ptr<Connection>& connection) {
    ErrorCode ignored;
    if (const auto open = connection.lock()) open->socket.close(ignored);  // NOLINT(*-unused-return-value)
  }

  void serve(const std::shared_ptr<Connection>& connection) {
    ::fcntl(connection->socket.native_handle(), F_SETFD, FD_CLOEXEC);
    std::erase_if(connections_, [](const auto& each) { return each.expired(); });
    if (connections_.size() >= kMostConnections) {
      hang_up(connections_.front());
      connections_.erase(connections_.begin());
    }
    connections_.push_back(connection);
    connection->deadline.async_wait([late = connections_.back()](ErrorCode /*error*/) { hang_up(late); });
    http::async_read(connection->socket, connection->buffer, connection->request,
                     [this, connection](ErrorCode error, std::size_t /*bytes*/) {
                       if (error) return;
                       connection->answer = answer(connection->request);
                       http::async_write(connection->socket, connection->answer,
                                         [connection](ErrorCode, std::size_t) {});
                     });
  }

  Response answer(const Request& request) {
    const std::string_view target(request.target().data(), request.target().size());
    const std::string_view path = target.substr(0, target.find('?'));
    if (!same_secret(target.substr(path.size()), query_))
      return refusal(http::status::forbidden, "Open the whole address that Sluice printed, with its token.");
    if (request.method() != http::verb::get) return refusal(http::status::method_not_allowed, "Only GET is served.");
    try {
      if (path == "/") return response(http::status::ok, "text/html; charset=utf-8", page_of(current_run(), true));
      if (path == "/data") return response(http::status::ok, "application/json", page_data(current_run(), true));
      return refusal(http::status::not_found, "There is no such page.");
    } catch (const std::exception& error) {
      return refusal(http::status::internal_server_error, error.what());
    }
  }

  const Run& current_run() {
    if (!reader_) reader_.emplace(log_);
    reader_->catch_up();
    const auto own = std::ranges::find(reader_->runs(), run_, &Run::id);
    return own != reader_->runs().end() ? *own : reader_->runs().back();
  }

  const std::string log_;
  const std::string run_;
  const std::string query_ = "?token=" + random_hex(kTokenBytes);
  std::optional<LogReader> reader_;
  asio::io_context io_;
  Tcp::acceptor acceptor_;
  const unsigned port_;
  std::vector<std::weak_ptr<Connection>> connections_;
  std::thread thread_;
};

LiveServer::LiveServer(std::string log, std::string run, unsigned port) {
  try {
    service_ = std::make_unique<Service>(std::move(log), std::move(run), port);
  } catch (const boost::system::system_error& error) {
    throw Error(fmt::format("cannot serve the live page on port {}: {}; --ui alone takes any free port", port,
                            error.code().message()));
  }
}

LiveServer::~LiveServer() {
  if (!address_file_.empty()) ::unlink(address_file_.c_str());
}

void LiveServer::announce() {
  if (!others_may_read_messages()) {
    notify("the live page is at " + service_->address());
  } else {
    std::string path = std::filesystem::absolute("sluice-ui-XXXXXX");
    const int file = ::mkstemp(path.data());
    if (file >= 0) address_file_ = path;
    const bool written = file >= 0 && ::dprintf(file, "%s\n", service_->address().c_str()) > 0;
    if (file >= 0) ::close(file);
    if (!written) throw FileError(fmt::format("cannot write the live page's address to {}", path));
    notify("the live page's address, which holds a secret, is in " + path);
  }
  const char* const login = std::getenv("SLURM_SUBMIT_HOST");
  const std::string host = host_name();
  notify(fmt::format("from another machine, first run: ssh -N -L {0}:127.0.0.1:{0} {1}{2}", service_->port(),
                     login != nullptr && login != host ? fmt::format("-J {} ", printable(login)) : "", host));
}

}  // namespace sluice::monitor
