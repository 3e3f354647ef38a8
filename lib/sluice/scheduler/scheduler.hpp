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
#include "sluice/base/error.hpp"
#include "sluice/base/events.hpp"
#include "sluice/scheduler/catalog.hpp"
#include "sluice/scheduler/job_saver.hpp"
#include "sluice/scheduler/running_stage.hpp"

namespace sluice::scheduler {

struct SchedulerOptions {
  std::vector<unsigned> slots;  ///< of each rank
  unsigned task_attempts = 4;
  std::uint64_t max_result_size = 0;
  std::uint64_t least_memory = 0;  ///< of any rank's budget
  bool speculates = false;
  bool times_repeats = false;      ///< for Metrics::repeat_seconds
  bool recoverable = false;        ///< MPI lets the ranks go on when one dies
  std::vector<std::string> hosts;  ///< of each rank
  double save_every = 0;
  // Both are null without a checkpoint folder.
  RunFolder* run = nullptr;
  Journal* journal = nullptr;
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
  void submit(const std::string& name, Goal goal, JobLabels labels = {});
  /// Ends the job, if one is running, with that error.
  void cancel(const JobCancelled& error);
  /// Tells listeners that the dataset's cached blocks are about to be freed, if it is persisted.
  void announce_release(const Dataset& dataset) const;
  void receive(int rank, executor::Report report);
  /// Goes on without ranks that have died, as executor::Supervisor describes it.
  void recover(std::span<const int> lost, std::span<const executor::SurvivingTask> running);
  /// Starts copies of straggling tasks on idle slots.
  void speculate(Clock::time_point now);

  [[nodiscard]] bool finished() const { return outcome_.has_value(); }
  [[nodiscard]] JobOutcome take_outcome();
  [[nodiscard]] std::span<const unsigned> slots() const { return dispatcher_.slots(); }
  [[nodiscard]] Clock::time_point start() const { return start_; }
  [[nodiscard]] const SchedulerOptions& options() const { return options_; }

 private:
  using Stage = RunningStage;

  // From goals to stages: scheduler.cpp

  /// Does all that can be done without a report, and fails the job on any exception.
  void step(FunctionRef<void()> first);
  void pursue(Goal& goal);
  /// False if there is nothing to wait for.
  bool await_inputs(Goal& goal, const StagePlanner& planner, std::span<const TaskInputs> inputs);
  void await(Goal& waiting, Dataset& last, FunctionRef<Goal()> make);
  void start_stage(Goal& goal, const StagePlanner& planner, TaskGroup group);
  void meet(Goal& goal);
  void restart_job();
  void end_job(JobOutcome outcome);

  // From reports to a stage's end: stage_progress.cpp

  void on(int rank, executor::report::TasksEnded& batch);
  void on(int rank, executor::report::Recalled& recalled);
  void on(int rank, executor::report::Exchanged& exchanged);
  void on(int rank, executor::report::Sealed& sealed);
  void on(int /*rank*/, executor::report::Published& /*published*/) {}
  void on(int /*rank*/, executor::report::StopWanted& /*wanted*/) {}
  void on_task(int rank, Stage& stage, executor::TaskReport& report);
  [[nodiscard]] double start_of(int rank, const executor::TaskReport& report);
  void on_success(int rank, Stage& stage, executor::TaskReport& report);
  /// False if the task is left to a later stage.
  bool retry(int rank, Stage& stage, const executor::TaskReport& report);
  void finish_stage(StageId id, Stage& stage);
  void seal(StageId id, Stage& stage);
  void end_stage(StageId id, bool succeeded);

  // Barrier stages: gang_stages.cpp

  void pursue_gang(Goal& goal);
  [[nodiscard]] executor::GangPlan plan_gang(const Stage& stage) const;
  void on(int rank, executor::report::GangSaid& said);
  void on_member(int rank, Stage& stage, executor::TaskReport& report);
  [[nodiscard]] std::optional<TaskFailure> suspect_gang(std::span<const int> lost, StageId id, const Stage& stage);

  // Lost ranks and stragglers: mishaps.cpp

  [[nodiscard]] std::optional<TaskFailure> suspect_tasks_on(int rank, StageId id, const Stage& stage);
  void copy_stragglers(StageId id, Clock::time_point now);

  template <class Detail>
  void emit(Detail detail) const {
    options_.emit({seconds_since(start_), std::move(detail)});
  }

  executor::Cluster& cluster_;
  Catalog& catalog_;
  SchedulerOptions options_;
  Dispatcher dispatcher_;
  const Clock::time_point start_ = Clock::now();
  std::map<int, double> clock_offsets_;  // from each rank's clock to that of events

  JobId jobs_ = 0;
  StageId next_stage_ = 0;
  StageId first_since_recovery_ = 0;
  std::set<AttemptId> survivors_;  // of earlier stages, and still to be reported
  Goal* root_ = nullptr;
  std::map<DatasetId, Goal> goals_;  // by their last datasets
  std::deque<Goal*> ready_;
  std::vector<Goal*> deferred_;  // until no stage is running
  bool gang_running_ = false;
  std::map<StageId, Stage> stages_;
  std::optional<JobSaver> saver_;
  std::optional<JobOutcome> outcome_;
};

}  // namespace sluice::scheduler
