// What a session knows of its streaming queries.
#pragma once
#include <condition_variable>
#include <mutex>

#include "sluice/base/function_ref.hpp"
#include "sluice/streaming/query/streaming_query.hpp"

namespace sluice::sql {
class SessionState;
}

namespace sluice::streaming {

/// Thread-safe. It keeps neither queries nor listeners alive.
class Registry {
 public:
  using Listener = StreamingQueryManager::Listener;

  [[nodiscard]] static const std::shared_ptr<Registry>& of(sql::SessionState& session);

  void add(const std::shared_ptr<Execution>& handle);
  void add(const std::shared_ptr<const Listener>& listener);
  [[nodiscard]] std::vector<StreamingQuery> queries();
  /// It makes the event only if there is a listener.
  void tell(FunctionRef<QueryEvent()> make);

  void note_end(const std::optional<sql::SqlError>& failure);
  [[nodiscard]] bool await_end(const Patience& patience);
  void forget_ends();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::weak_ptr<Execution>> queries_;
  std::vector<std::weak_ptr<const Listener>> listeners_;
  bool any_ended_ = false;
  std::optional<sql::SqlError> last_failure_;
};

/// As condition_variable::wait(). False if the time ran out.
[[nodiscard]] bool wait_patiently(std::condition_variable& changed, std::unique_lock<std::mutex>& lock,
                                  const Patience& patience, FunctionRef<bool()> done);

}  // namespace sluice::streaming
