// The scheduler as the user's threads meet it: blocking calls, safe from any thread.
#pragma once
#include <atomic>
#include <boost/intrusive/list.hpp>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "sluice/executor/cluster.hpp"
#include "sluice/scheduler/catalog.hpp"
#include "sluice/scheduler/scheduler.hpp"

namespace sluice::scheduler {

/// While it lives, what the calling thread's jobs add to accumulators is also appended to `updates`.
class UpdateRecorder {
 public:
  explicit UpdateRecorder(Updates& updates);
  UpdateRecorder(const UpdateRecorder&) = delete;
  UpdateRecorder& operator=(const UpdateRecorder&) = delete;
  ~UpdateRecorder();
};

/// Adds to the accumulators what work that is now skipped once added.
void replay(const Updates& updates);

/// There is no scheduler thread. Whichever thread has news takes the lock and advances the state machine.
class Driver final : public executor::Supervisor, public std::enable_shared_from_this<Driver> {
 public:
  /// `options.emit` and `options.accumulate` are set here.
  Driver(executor::Cluster& cluster, SchedulerOptions options);

  [[nodiscard]] const SchedulerOptions& options() const { return scheduler_.options(); }
  /// What the times of events count from.
  [[nodiscard]] Clock::time_point start() const { return scheduler_.start(); }
  [[nodiscard]] RunFolder* run_folder() const { return run_; }

  [[nodiscard]] DatasetPtr adopt(DatasetSpec spec);
  void forget(Dataset& dataset);
  /// As Catalog::rebase. If the rows may be `other_rows` than before, all that was made from those is discarded.
  [[nodiscard]] bool rebase(Dataset& dataset, DatasetSpec& spec, bool other_rows);
  void with_catalog(FunctionRef<void(Catalog&)> use);

  /// Runs a job to its end, after any that other threads have begun, and rethrows its error.
  [[nodiscard]] std::vector<SharedBytes> run(Dataset& action, std::vector<PartitionId> partitions);
  /// The rows in each partition of the dataset's shuffle, after running its map side if need be.
  [[nodiscard]] std::vector<std::uint64_t> shuffled_rows(Dataset& reader);
  /// The same, with their bytes.
  [[nodiscard]] std::vector<storage::RowTotals> shuffled_totals(Dataset& reader);

  /// What the calling thread's jobs are labelled with.
  [[nodiscard]] JobLabels& labels_of_this_thread();
  /// Cancels the group's jobs that are running or waiting, or with no group, all of them.
  void cancel(const std::optional<std::string>& group);

  void persist(Dataset& dataset, Storage level, serial::FunctionId kernel);

  /// Returns once every other rank has the value.
  void publish(std::uint64_t broadcast, const SharedBytes& value);
  void retract(std::uint64_t broadcast);

  void listen(EventListener listener);
  /// Tells the listeners what the scheduler does not know of, such as a query's end.
  void announce(decltype(Event::detail) news);
  /// Calls `use` while the scheduler stands still, so that it may read datasets and what listeners have recorded.
  void exclusively(FunctionRef<void()> use);
  /// Of each rank; none for one that is lost.
  [[nodiscard]] std::vector<unsigned> slots();

  /// Tells every rank to stop, unless a signal already has. Nothing is sent afterwards.
  void stop(int status);

  void receive(int rank, executor::Report report) override;
  void recover(std::span<const int> lost, std::span<const executor::SurvivingTask> running,
               FunctionRef<void()> resume) override;

 private:
  using Lock = std::unique_lock<std::mutex>;
  /// A thread that is in run(). It leaves the list when it is destroyed.
  struct Request : boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
    std::string name;
    std::string group;
    bool running = false;
    bool cancelled = false;

    [[nodiscard]] JobCancelled cancellation() const;
  };

  [[nodiscard]] Lock lock_running();
  [[nodiscard]] std::vector<SharedBytes> run(Lock& lock, const std::string& name, FunctionRef<Goal()> goal);
  void wake_if_finished();
  [[nodiscard]] SchedulerOptions connected(SchedulerOptions options);

  executor::Cluster& cluster_;
  RunFolder* run_;
  Updates* recorded_ = nullptr;  // for the running job
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<EventListener> listeners_;
  Catalog catalog_;
  Scheduler scheduler_;
  boost::intrusive::list<Request, boost::intrusive::constant_time_size<false>> requests_;
  bool job_running_ = false;
  std::atomic<bool> job_finished_{false};
  std::map<std::uint64_t, SharedBytes> unconfirmed_broadcasts_;
  std::optional<executor::command::Stop> stop_;
};

/// The driver of a dataset. Throws UsageError if it has ended, or if the caller is a task.
[[nodiscard]] std::shared_ptr<Driver> driver_of(const Dataset& dataset);

}  // namespace sluice::scheduler
