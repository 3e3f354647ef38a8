#include "sluice/connect/server/sessions.hpp"

#include <fmt/format.h>

#include <ranges>

#include "sluice/base/log.hpp"
#include "sluice/connect/server/uuid.hpp"
#include "sluice/rdd/context.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::connect {
namespace {

constexpr auto kWatchInterval = std::chrono::milliseconds(250);
constexpr auto kCancelInterval = std::chrono::milliseconds(10);

CallStatus status_of_condition(std::string_view condition, const std::string& message) {
  return ErrorLog().status_for(std::make_exception_ptr(sql::SqlError(condition, message)));
}

}  // namespace

OpenSession::OpenSession(std::shared_ptr<ClientSession> client)
    : id(client->id), server_id(random_uuid()), client_(std::move(client)) {}

void OpenSession::check_open() const {
  if (!client_) sql::fail("INVALID_HANDLE.SESSION_CLOSED", fmt::format("the session {} has been closed", id));
}

std::shared_ptr<ClientSession> OpenSession::client() {
  const std::scoped_lock lock(mutex_);
  check_open();
  return client_;
}

void OpenSession::add(const std::shared_ptr<Operation>& operation) {
  const std::scoped_lock lock(mutex_);
  check_open();
  if (!operations_.emplace(operation->id(), operation).second)
    sql::fail("INVALID_HANDLE.OPERATION_ALREADY_EXISTS", fmt::format("there is an operation {}", operation->id()));
}

std::shared_ptr<Operation> OpenSession::find(const std::string& operation_id) {
  const std::scoped_lock lock(mutex_);
  const auto found = operations_.find(operation_id);
  return found != operations_.end() ? found->second : nullptr;
}

void OpenSession::remove(const Operation& operation) {
  const std::scoped_lock lock(mutex_);
  operations_.erase(operation.id());
}

std::vector<std::shared_ptr<Operation>> OpenSession::operations() {
  const std::scoped_lock lock(mutex_);
  return operations_ | std::views::values | std::ranges::to<std::vector>();
}

std::shared_ptr<ClientSession> OpenSession::close() {
  const std::scoped_lock lock(mutex_);
  return std::move(client_);
}

Sessions::Sessions(Context& context, std::string url, const Listener& listener, RequestThreads& threads, bool resumes)
    : context_(context),
      url_(std::move(url)),
      listener_(listener),
      threads_(threads),
      resumes_(resumes),
      watcher_([this](const std::stop_token& stop) { keep_watch(stop); }) {}

std::shared_ptr<OpenSession> Sessions::find(Message request) {
  const std::scoped_lock lock(mutex_);
  const auto found = sessions_.find(request.text("session_id"));
  return found != sessions_.end() ? found->second : nullptr;
}

std::shared_ptr<OpenSession> Sessions::open(Message request, const Call& call) {
  std::shared_ptr<OpenSession> session = find(request);
  const std::string& known = request.text("client_observed_server_side_session_id");
  if (!known.empty() && (!session || session->server_id != known))
    sql::fail("INVALID_HANDLE.SESSION_CHANGED",
              "the session has ended: it was stopped, its client was gone for too long, or the server has been "
              "restarted; create a new SparkSession");
  if (!session) return insert(std::make_shared<OpenSession>(new_client(request.text("session_id"))), call);
  note_request(*session, call);
  return session;
}

std::shared_ptr<OpenSession> Sessions::create(const std::string& id, const Call& call,
                                              FunctionRef<void(ClientSession&)> prepare) {
  const std::shared_ptr<ClientSession> client = new_client(id);
  prepare(*client);
  auto session = std::make_shared<OpenSession>(client);
  if (insert(session, call) != session)
    sql::fail("INVALID_CLONE_SESSION_REQUEST.TARGET_SESSION_ID_ALREADY_EXISTS", "there is a session " + id);
  return session;
}

std::shared_ptr<ClientSession> Sessions::new_client(const std::string& id) const {
  if (!is_uuid(id)) sql::fail("INVALID_HANDLE.FORMAT", fmt::format("a session's id is a UUID, and not '{:.80}'", id));
  auto client = std::make_shared<ClientSession>(context_, id, fmt::format("{};session_id={}", url_, id));
  client->sql->is_interrupted = is_interrupted;
  client->sql->config.default_to_local_time();
  return client;
}

std::shared_ptr<OpenSession> Sessions::insert(const std::shared_ptr<OpenSession>& session, const Call& call) {
  std::unique_lock lock(mutex_);
  if (is_closing_) sql::fail("INVALID_HANDLE.SESSION_CLOSED", "the server is stopping");
  std::shared_ptr<OpenSession> holder = sessions_.emplace(session->id, session).first->second;
  has_news_ = true;
  news_.notify_one();
  lock.unlock();
  note_request(*holder, call);
  return holder;
}

void Sessions::note_request(OpenSession& session, const Call& call) {
  if (!session.presence.note(listener_.connection_of(call.peer()))) return;
  const std::scoped_lock lock(mutex_);
  has_news_ = true;
  news_.notify_one();
}

void Sessions::close(const std::shared_ptr<OpenSession>& session) {
  {
    const std::scoped_lock lock(mutex_);
    const auto found = sessions_.find(session->id);
    if (found != sessions_.end() && found->second == session) sessions_.erase(found);
  }
  const std::shared_ptr<ClientSession> client = session->close();
  for (const auto& operation : session->operations())
    discard(operation, "OPERATION_CANCELED", "the operation's session was closed");
}

void Sessions::close_all() {
  const std::scoped_lock lock(mutex_);
  is_closing_ = true;
  for (const auto& session : sessions_ | std::views::values) threads_.run([this, session] { close(session); });
}

bool Sessions::interrupt(const std::shared_ptr<Operation>& operation) {
  if (!operation->end(status_of_condition("OPERATION_CANCELED", "the operation was interrupted"))) return false;
  stop_jobs(operation);
  return true;
}

void Sessions::discard(const std::shared_ptr<Operation>& operation, std::string_view condition,
                       const std::string& why) {
  const bool had_ended = operation->has_ended();
  operation->discard(status_of_condition(condition, why));
  if (!had_ended) stop_jobs(operation);
}

void Sessions::stop_jobs(const std::shared_ptr<Operation>& operation) {
  const std::scoped_lock lock(mutex_);
  stopping_.push_back(operation);
  has_news_ = true;
  news_.notify_one();
}

void Sessions::keep_watch(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const auto has_news = [this] { return std::exchange(has_news_, false); };
    if (sessions_.empty() && stopping_.empty())
      news_.wait(lock, stop, has_news);
    else
      news_.wait_for(lock, stop, stopping_.empty() ? kWatchInterval : kCancelInterval, has_news);
    std::erase_if(stopping_, [](const auto& operation) { return !operation->is_running; });
    const auto stopping = stopping_;
    const auto sessions = sessions_;
    lock.unlock();
    try {
      for (const auto& operation : stopping) context_.cancel_job_group(operation->group());
      for (const auto& session : sessions | std::views::values) look_after(session);
    } catch (...) {
      notify("cannot look after the clients' sessions: " + current_error_message());
    }
    lock.lock();
  }
}

void Sessions::look_after(const std::shared_ptr<OpenSession>& session) {
  const Clock::time_point now = Clock::now();
  if (!session->presence.check(now)) return threads_.run([this, session] { close(session); });
  // It stays known, or a client that came back would run it again.
  for (const auto& operation : session->operations())
    if (operation->is_abandoned(now))
      discard(operation, "INVALID_HANDLE.OPERATION_ABANDONED", "the client was away from the operation for too long");
}

}  // namespace sluice::connect
