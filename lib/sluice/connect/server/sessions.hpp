// The sessions that clients have open, and the operations of each.
#pragma once
#include <condition_variable>
#include <thread>

#include "sluice/base/function_ref.hpp"
#include "sluice/connect/client_session.hpp"
#include "sluice/connect/server/errors.hpp"
#include "sluice/connect/server/operation.hpp"
#include "sluice/connect/server/presence.hpp"
#include "sluice/connect/server/request_threads.hpp"

namespace sluice::connect {

/// The server's side of a ClientSession. Any thread may use it, and never waits for that session's mutex.
class OpenSession {
 public:
  explicit OpenSession(std::shared_ptr<ClientSession> client);

  const std::string id;
  /// Tells it from an earlier session of the same id.
  const std::string server_id;
  ErrorLog errors;
  Presence presence;

  /// Only a request's thread may hold it, as freeing it waits for streams and recurses through plans. Throws SqlError
  /// once the session is closed.
  [[nodiscard]] std::shared_ptr<ClientSession> client();

  /// Throws SqlError if its id is taken.
  void add(const std::shared_ptr<Operation>& operation);
  /// Null if there is none.
  [[nodiscard]] std::shared_ptr<Operation> find(const std::string& operation_id);
  void remove(const Operation& operation);
  [[nodiscard]] std::vector<std::shared_ptr<Operation>> operations();

  /// Refuses further operations, and gives up the ClientSession.
  [[nodiscard]] std::shared_ptr<ClientSession> close();

 private:
  void check_open() const;

  std::mutex mutex_;
  std::shared_ptr<ClientSession> client_;
  std::map<std::string, std::shared_ptr<Operation>> operations_;
};

/// A thread of its own closes the sessions whose clients have vanished, and stops the operations that they abandon.
class Sessions {
 public:
  Sessions(Context& context, std::string url, const Listener& listener, RequestThreads& threads, bool resumes);
  Sessions(const Sessions&) = delete;
  Sessions& operator=(const Sessions&) = delete;
  ~Sessions() = default;

  /// Whether a write that an interrupted run has committed counts as done.
  [[nodiscard]] bool resumes() const { return resumes_; }

  /// The one that a request names, or null.
  [[nodiscard]] std::shared_ptr<OpenSession> find(Message request);
  /// The same, but it starts one if need be, and counts the caller among its clients. Throws SqlError if the client
  /// knew an earlier one.
  [[nodiscard]] std::shared_ptr<OpenSession> open(Message request, const Call& call);
  /// Starts one whose ClientSession has been through `prepare`. Throws SqlError if there is one of that id.
  [[nodiscard]] std::shared_ptr<OpenSession> create(const std::string& id, const Call& call,
                                                    FunctionRef<void(ClientSession&)> prepare);
  /// Call it on a request's thread.
  void close(const std::shared_ptr<OpenSession>& session);
  /// Closes them all, on threads of their own, and allows no more.
  void close_all();

  /// After this it starts nothing more on the threads.
  void stop_watching() { watcher_ = std::jthread(); }

  /// Ends an operation and stops its jobs. Returns false if it had ended already.
  bool interrupt(const std::shared_ptr<Operation>& operation);
  /// The same, and it forgets the responses.
  void discard(const std::shared_ptr<Operation>& operation, std::string_view condition, const std::string& why);

 private:
  [[nodiscard]] std::shared_ptr<ClientSession> new_client(const std::string& id) const;
  /// Returns the session that then has that id.
  [[nodiscard]] std::shared_ptr<OpenSession> insert(const std::shared_ptr<OpenSession>& session, const Call& call);
  void note_request(OpenSession& session, const Call& call);
  void stop_jobs(const std::shared_ptr<Operation>& operation);
  void keep_watch(const std::stop_token& stop);
  void look_after(const std::shared_ptr<OpenSession>& session);

  Context& context_;
  const std::string url_;
  const Listener& listener_;
  RequestThreads& threads_;
  const bool resumes_;

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<OpenSession>> sessions_;
  bool is_closing_ = false;
  /// They have been ended, but their threads may yet start a job.
  std::vector<std::shared_ptr<Operation>> stopping_;
  bool has_news_ = false;
  std::condition_variable_any news_;
  std::jthread watcher_;
};

}  // namespace sluice::connect
