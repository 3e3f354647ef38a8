// One Python process that runs a client's functions, a job at a time.
#pragma once
#include <memory>

#include "sluice/base/clock.hpp"
#include "sluice/connect/python/fork_server.hpp"
#include "sluice/storage/memory_budget.hpp"

namespace sluice::connect::python {

/// For one thread at a time. If the process has died, its calls throw an Error that says how.
class Worker {
 public:
  /// Its memory counts against `budget`, if there is one.
  Worker(std::shared_ptr<ForkServer> server, storage::MemoryBudget* budget);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  /// Kills it.
  ~Worker();

  /// Lets it run on the calling thread's cores.
  void follow_thread() const;

  void send(Packet kind, std::string_view payload, WhileWaiting waiting);
  /// Throws the SqlError of a `failed` packet, and MemoryError if the process alone outgrows the budget.
  [[nodiscard]] Packet receive(WhileWaiting waiting);
  [[nodiscard]] std::string_view payload() const { return channel_->payload(); }

  /// Asks it to give up its job, and returns whether it has soon done so.
  [[nodiscard]] bool abandon_job() noexcept;
  /// Between jobs.
  void rest() { channel_->drop_payload(); }
  [[nodiscard]] bool is_ready() const { return channel_->is_silent(); }

  /// How many artifacts had been installed when it was forked. It knows of no others.
  std::size_t files = 0;

 private:
  void measure_if_due();
  [[noreturn]] void fail_as_dead();

  std::shared_ptr<ForkServer> server_;
  storage::MemoryBudget* budget_;
  std::optional<Channel> channel_;
  pid_t id_ = 0;
  storage::Charge charge_;
  Clock::time_point next_measurement_ = {};
};

}  // namespace sluice::connect::python
