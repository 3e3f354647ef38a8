// Streaming queries as they run. Any thread may use these.
#pragma once
#include <chrono>
#include <functional>

#include "sluice/sql/types/error.hpp"
#include "sluice/streaming/query/progress.hpp"

namespace sluice::streaming {

class Execution;
class Registry;

/// How long to wait for a query.
struct Patience {
  Patience() = default;
  template <class Count, class Unit>
  Patience(std::chrono::duration<Count, Unit> limit) : timeout(limit) {}

  std::optional<std::chrono::duration<double>> timeout;
  /// Called many times a second meanwhile. It ends the wait by throwing.
  std::function<void()> check;
};

/// A handle on a query that runs on a thread of its own. As with std::jthread, the query is stopped when its last
/// handle goes, which must be before the Context does. Waiting for one that has failed throws its exception().
class [[nodiscard]] StreamingQuery {
 public:
  explicit StreamingQuery(std::shared_ptr<Execution> execution) : execution_(std::move(execution)) {}

  [[nodiscard]] const QueryIdentity& identity() const;
  [[nodiscard]] const std::string& id() const { return identity().id; }
  [[nodiscard]] const std::string& run_id() const { return identity().run_id; }
  [[nodiscard]] const std::string& name() const { return identity().name; }

  [[nodiscard]] bool is_active() const;
  [[nodiscard]] QueryStatus status() const;
  [[nodiscard]] std::optional<Progress> last_progress() const;
  /// Of the last 100 batches, oldest first.
  [[nodiscard]] std::vector<Progress> recent_progress() const;
  /// Of the class STREAM_FAILED.
  [[nodiscard]] std::optional<sql::SqlError> exception() const;
  [[nodiscard]] const std::string& explain() const;

  // NOLINTBEGIN(*-nodiscard): with no timeout there is nothing to tell
  /// False if the time ran out.
  bool await_termination(const Patience& patience = {}) const;
  /// Until a trigger that began after this call finds nothing to do, or the query ends.
  bool process_all_available(const Patience& patience = {}) const;
  // NOLINTEND(*-nodiscard)
  /// Gives up the batch that is running, and returns once the query has ended.
  void stop() const;

 private:
  std::shared_ptr<Execution> execution_;
};

/// A session's queries.
class StreamingQueryManager {
 public:
  using Listener = std::function<void(const QueryEvent&)>;

  explicit StreamingQueryManager(std::shared_ptr<Registry> registry) : registry_(std::move(registry)) {}

  [[nodiscard]] std::vector<StreamingQuery> active() const;
  /// An active one.
  [[nodiscard]] std::optional<StreamingQuery> get(const std::string& id) const;
  /// Until any query has ended since reset_terminated(). False if the time ran out.
  bool await_any_termination(const Patience& patience = {}) const;  // NOLINT(*-nodiscard)
  void reset_terminated() const;

  /// It is called on the queries' threads, for as long as the result is kept, and holds up their batches.
  [[nodiscard]] std::shared_ptr<const Listener> add_listener(Listener listener) const;

 private:
  std::shared_ptr<Registry> registry_;
};

}  // namespace sluice::streaming
