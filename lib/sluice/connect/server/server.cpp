#include "sluice/connect/server/server.hpp"

#include <fmt/format.h>

#include "sluice/base/log.hpp"
#include "sluice/base/process.hpp"
#include "sluice/connect/server/service.hpp"

namespace sluice::connect {
namespace {

constexpr std::size_t kTokenBytes = 24;
constexpr auto kStopPatience = std::chrono::seconds(10);

}  // namespace

struct Server::State {
  State(Context& context, std::uint16_t port, const std::string& token, bool resumes)
      : global_views(sql::GlobalViews::of(context)),
        listener(port),
        url(fmt::format("sc://localhost:{}/;token={}", listener.port(), token)),
        sessions(context, url, listener, threads, resumes),
        transport(std::in_place, token, [this](const std::shared_ptr<Call>& call, std::string request) {
          serve_call(sessions, threads, call, std::move(request));
        }) {
    listener.start([this](io::Descriptor socket) { transport->adopt(std::move(socket)); });
  }

  const std::shared_ptr<sql::GlobalViews> global_views;  // which outlive the sessions that make them
  Listener listener;
  const std::string url;
  RequestThreads threads;
  Sessions sessions;
  std::optional<Transport> transport;
};

Server::Server(Context& context, std::uint16_t port, bool resumes)
    : state_(std::make_unique<State>(context, port, random_hex(kTokenBytes), resumes)) {}

Server::~Server() {
  state_->sessions.close_all();
  // Until then clients are told that it is stopping. Once they cannot connect, they try again for minutes.
  const bool is_idle = state_->threads.wait_until_idle(kStopPatience);
  if (is_idle) state_->sessions.stop_watching();
  state_->listener.stop();
  state_->transport.reset();
  if (is_idle && state_->threads.wait_until_idle(kStopPatience)) return;
  notify("a client's request has not stopped, and is left behind");
  (void)state_.release();  // NOLINT(*-unused-return-value): its thread still uses this
}

const std::string& Server::url() const { return state_->url; }
void Server::count_as_client(pid_t child) { connect::count_as_client(child); }

}  // namespace sluice::connect
