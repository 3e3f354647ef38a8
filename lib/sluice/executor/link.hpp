// A rank's connection to the others: the one thread that receives messages and takes part in collectives.
#pragma once
#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>

#include "sluice/comm/mailbox.hpp"
#include "sluice/executor/cluster.hpp"
#include "sluice/executor/executor.hpp"

namespace sluice::executor {

class DriverLost : public Error {
 public:
  DriverLost() : Error("the driver's process has died") {}
};

/// Between the driver and its own rank's executor, commands and reports are handed over without being encoded, and
/// mostly without a change of thread.
class Link final : public Cluster {
 public:
  Link(comm::World& world, const SiteOptions& options);

  /// On the driver's rank, before any command is sent.
  void attach(Supervisor& supervisor) { supervisor_ = &supervisor; }

  /// Obeys the driver until it says to stop. Throws if this rank cannot go on, as when the driver is lost.
  [[nodiscard]] command::Stop serve();
  /// Asks the driver to stop the program now. For any thread.
  void ask_to_stop(int status);
  [[nodiscard]] Executor& executor() { return executor_; }

  void send(int rank, Command command) override;
  void send_all(Command command) override;

 private:
  void deliver(Report report);
  void send_remote(int rank, SharedBytes bytes);
  void send_local(Command command);

  /// Does whatever there is to do; false if that is nothing.
  bool poll();
  void obey(Command command);
  void sleep(Clock::duration duration);
  void obey_here(Command command);

  /// What a survivor tells the driver's rank after a loss.
  struct Survivor {
    int rank = 0;
    std::uint64_t releases = 0;
    std::vector<SurvivingTask> running;
  };
  [[nodiscard]] Survivor take_stock();
  [[nodiscard]] std::vector<Survivor> regroup(std::vector<int>& lost);
  void resume(std::span<const Survivor> survivors);
  void recover();

  comm::World& world_;
  std::optional<comm::Mailbox> mailbox_;
  Supervisor* supervisor_ = nullptr;
  std::optional<command::Stop> stop_;
  std::atomic<int> wanted_status_{0};
  std::atomic<bool> closed_{false};

  std::mutex mutex_;
  std::condition_variable roused_;
  std::deque<Command> inbox_;
  bool obeying_ = false;  // serve() is using the executor
  bool rouse_ = false;
  bool recovering_ = false;
  std::vector<report::TasksEnded> held_reports_;  // while recovering

  // A rank that missed a Release would keep stale blocks, so those that a loss swallows are sent again.
  std::uint64_t releases_obeyed_ = 0;
  std::uint64_t releases_sent_ = 0;
  std::deque<std::variant<command::Release, command::Retract>> last_releases_;

  Executor executor_;
};

}  // namespace sluice::executor
