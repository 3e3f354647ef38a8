// The thread that runs a query's batches, and what it shares with the query's handles.
#pragma once
#include <deque>
#include <thread>

#include "sluice/base/clock.hpp"
#include "sluice/streaming/query/micro_batches.hpp"
#include "sluice/streaming/query/registry.hpp"
#include "sluice/streaming/query/trigger.hpp"

namespace sluice::streaming {

/// The thread never touches the session, so the program can go on using that without a lock.
class Execution {
 public:
  struct Setup {
    std::unique_ptr<MicroBatches> batches;
    std::shared_ptr<Registry> registry;
    std::string name;
    Trigger trigger;
    std::string plan_text;
  };

  static StreamingQuery start(Setup setup);
  explicit Execution(Setup setup);

 private:
  friend StreamingQuery;

  void run();
  void run_triggers();
  /// False if there was nothing to do.
  [[nodiscard]] bool run_trigger(Demand demand);
  void report(Progress progress);
  void set_status(QueryStatus status);
  void stop();
  /// Throws what the query failed with.
  [[nodiscard]] bool wait(const Patience& patience, FunctionRef<bool()> done);

  std::unique_ptr<MicroBatches> batches_;  // until the query ends
  Context& context_;
  const std::shared_ptr<Registry> registry_;
  const QueryIdentity identity_;
  const Trigger trigger_;
  const std::string plan_text_;
  std::stop_source stop_;
  std::thread thread_;
  std::optional<Clock::time_point> last_trigger_;
  Clock::time_point last_event_ = Clock::now();

  std::mutex mutex_;
  std::condition_variable changed_;
  QueryStatus status_{"Initializing sources"};
  std::deque<Progress> recent_;
  std::optional<sql::SqlError> failure_;
  bool active_ = true;
  bool ended_ = false;  // and the listeners know
  // Calls of process_all_available(): all so far, and those that are answered.
  std::uint64_t asked_ = 0;
  std::uint64_t answered_ = 0;
};

}  // namespace sluice::streaming
