// Turns a job into stages, and sees them through.
#pragma once
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sluice/base/clock.hpp"
#include "sluice/base/events.hpp"
#include "sluice/scheduler/catalog.hpp"
#include "sluice/scheduler/dispatcher.hpp"
#include "sluice/scheduler/goal.hpp"
#include "sluice/scheduler/stage_planner.hpp"

namespace sluice::scheduler {

struct SchedulerOptions {
  std::vector<unsigned> slots;  ///< of each rank
  unsigned task_attempts = 4;
  std::uint64_t max_result_size = 0;
  EventListener emit;
  /// Gets each task's update once, and a stage's in partition order.
  std::function<void(const executor::AccumulatorUpdate&)> accumulate;
};

struct JobOutcome {
  std::vector<SharedBytes> results;
  std::exception_ptr error;
};

/// A state machine: reports go in, and commands and events come out. It has no MPI, threads or locks in it, runs one
/// job at a time, and runs that job's independent stages side by side.
class Scheduler {
 public:
  Scheduler(executor::Cluster& cluster, Catalog& catalog, SchedulerOptions options);

  /// The goal's datasets must stay alive until the outcome has been taken.
  void submit(const std::string& name, Goal goal);
  void receive(int rank, executor::Report report);
  /// Goes on without ranks that have died. The survivors have ended all stages.
  void recover(std::span<const int> lost);

  [[nodiscard]] bool finished() const { return outcome_.has_value(); }
  [[nodiscard]] JobOutcome take_outcome();
  [[nodiscard]] std::span<const unsigned> slots() const { return dispatcher_.slots(); }

 private:
  struct Stage {
    Goal* goal;
    std::string name;
    DispatchRules rules;
    std::vector<std::size_t> positions;  // of its tasks in the goal
    std::vector<std::vector<Need>> needs;
    std::vector<PendingTask> unlaunched;  // during the exchange
    std::size_t unfinished = 0;
    std::map<std::size_t, std::vector<executor::AccumulatorUpdate>> updates;
    Clock::time_point start;
  };

  /// Does all that can be done without a report, and fails the job on any exception.
  void step(FunctionRef<void()> first);
  void pursue(Goal& goal);
  void await(Goal& waiting, Dataset& last, FunctionRef<Goal()> make);
  void start_stage(Goal& goal, StagePlanner& planner, std::vector<std::size_t> positions,
                   std::vector<TaskInputs> inputs);
  void seal(StageId id, Stage& stage);
  void meet(Goal& goal);
  void end_stage(StageId id, bool succeeded);
  void restart_job();
  void end_job(JobOutcome outcome);

  void on(int rank, executor::report::TasksEnded& batch);
  void on(int rank, executor::report::Recalled& recalled);
  void on(int rank, executor::report::Exchanged& exchanged);
  void on(int rank, executor::report::Sealed& sealed);
  void on(int /*rank*/, executor::report::Published& /*published*/) {}
  void on(int /*rank*/, executor::report::StopWanted& /*wanted*/) {}
  void on_task(int rank, Stage& stage, executor::TaskReport& report);

  template <class Detail>
  void emit(Detail detail) const {
    options_.emit({seconds_since(start_), std::move(detail)});
  }

  executor::Cluster& cluster_;
  Catalog& catalog_;
  SchedulerOptions options_;
  Dispatcher dispatcher_;
  const Clock::time_point start_ = Clock::now();

  JobId jobs_ = 0;
  StageId next_stage_ = 0;
  StageId first_since_recovery_ = 0;
  Goal* root_ = nullptr;
  std::map<DatasetId, Goal> goals_;  // by their last datasets
  std::deque<Goal*> ready_;
  std::map<StageId, Stage> stages_;
  std::optional<JobOutcome> outcome_;
};

}  // namespace sluice::scheduler
