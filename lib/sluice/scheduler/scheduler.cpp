#include "sluice/scheduler/scheduler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "sluice/base/error.hpp"
#include "sluice/scheduler/placement.hpp"

namespace sluice::scheduler {
namespace {

namespace command = executor::command;
namespace report = executor::report;

/// One death while running alone could still be chance.
constexpr unsigned kDeathsThatConvict = 2;

[[noreturn]] void refuse_large_result(const std::string& stage, std::uint64_t limit) {
  throw UsageError(
      fmt::format("{} would bring more than {} to the driver, which is the limit on results; write the "
                  "rows to a file, read them with to_local_iterator, or raise --max-result-size (it is "
                  "at most half of --memory)",
                  stage, format_size(limit)));
}

void throw_if_failed(const std::optional<comm::RankError>& error, StageId stage, const std::string& name) {
  if (error)
    throw Error(
        fmt::format("stage {} ({}) failed in its shuffle on rank {}: {}", stage, name, error->rank, error->message));
}

}  // namespace

Scheduler::Scheduler(executor::Cluster& cluster, Catalog& catalog, SchedulerOptions options)
    : cluster_(cluster), catalog_(catalog), options_(std::move(options)), dispatcher_(cluster, options_.slots) {}

void Scheduler::submit(const std::string& name, Goal goal) {
  emit(event::JobStarted{jobs_++, name});
  const DatasetId last = goal.last().id;
  root_ = &goals_.emplace(last, std::move(goal)).first->second;
  step([this] { ready_.push_back(root_); });
}

void Scheduler::receive(int rank, executor::Report report) {
  step([&] { std::visit([&](auto& detail) { on(rank, detail); }, report); });
  if (std::holds_alternative<report::TasksEnded>(report)) dispatcher_.refill(rank);
}

JobOutcome Scheduler::take_outcome() { return std::exchange(outcome_, std::nullopt).value_or(JobOutcome()); }

void Scheduler::step(FunctionRef<void()> first) {
  try {
    first();
    while (!ready_.empty()) {
      Goal& goal = *ready_.front();
      ready_.pop_front();
      pursue(goal);
    }
  } catch (...) {
    end_job({{}, std::current_exception()});
  }
}

void Scheduler::pursue(Goal& goal) {
  std::vector<std::size_t> positions = goal.missing();
  if (positions.empty() && goal.reader() == nullptr) return meet(goal);
  const auto cleared = [&goal](std::size_t position) { return !goal.history_or_none(position).suspect; };
  if (!std::ranges::all_of(positions, cleared)) std::erase_if(positions, cleared);

  StagePlanner planner(goal.last());
  std::vector<TaskInputs> inputs;
  inputs.reserve(positions.size());
  std::map<DatasetId, Dataset*> unshuffled;
  for (const std::size_t position : positions)
    for (const Need& need : inputs.emplace_back(planner.inputs_of(goal.partition(position))).needs)
      if (!need.cached && need.dataset->shuffle->sizes.empty()) unshuffled.emplace(need.dataset->id, need.dataset);

  for (const auto& [id, reader] : unshuffled)
    await(goal, *reader->shuffle->writer, [&] { return Goal::for_shuffle(*reader); });
  for (Dataset* surveyed : planner.unsurveyed())
    await(goal, *surveyed->survey->action, [&] { return Goal::for_survey(*surveyed); });
  if (goal.awaited == 0) start_stage(goal, planner, std::move(positions), std::move(inputs));
}

void Scheduler::await(Goal& waiting, Dataset& last, FunctionRef<Goal()> make) {
  auto found = goals_.find(last.id);
  if (found == goals_.end()) found = goals_.emplace(last.id, make()).first;
  Goal& awaited = found->second;
  if (awaited.dependents.empty()) ready_.push_back(&awaited);
  awaited.dependents.push_back(&waiting);
  ++waiting.awaited;
}

void Scheduler::start_stage(Goal& goal, StagePlanner& planner, std::vector<std::size_t> positions,
                            std::vector<TaskInputs> inputs) {
  const StageId id = planner.plan().id = next_stage_++;
  Stage& stage = stages_[id];
  stage.goal = &goal;
  stage.name = planner.name();
  stage.start = Clock::now();
  stage.unfinished = positions.size();
  stage.positions = std::move(positions);
  emit(event::StageStarted{jobs_ - 1, id, stage.name, stage.unfinished});
  if (stage.unfinished == 0) return seal(id, stage);

  const TaskHistory first = goal.history_or_none(stage.positions.front());
  stage.rules = {.cores = planner.plan().cores, .balanced = planner.fills_cache(), .isolated = first.suspect};
  const std::vector<unsigned> capacities = dispatcher_.capacities(stage.rules);
  if (std::ranges::max(capacities) == 0 && first.suspect) {
    throw JobError({id, stage.name, goal.partition(stage.positions.front()), first.last_rank, first.attempts,
                    "its process died, and no executor is left to try it on; it is not tried in the driver's process, "
                    "which it might kill too"});
  }
  if (std::ranges::max(capacities) == 0) {
    throw UsageError(fmt::format("{} needs {} slot(s) for each task, and no rank has more than {}", stage.name,
                                 stage.rules.cores, std::ranges::max(slots())));
  }

  Placement placement = place_tasks(inputs, capacities);
  stage.unlaunched.resize(inputs.size());
  stage.needs.reserve(inputs.size());
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    PendingTask& task = stage.unlaunched[index];
    task.pinned = placement.ranks[index];
    task.spec.partition = goal.partition(stage.positions[index]);
    task.spec.attempt = goal.history_or_none(stage.positions[index]).attempts;
    task.spec.slices = std::move(inputs[index].slices);
    stage.needs.push_back(std::move(inputs[index].needs));
  }
  cluster_.send_all(command::StartStage{std::move(planner.plan())});
  if (placement.transfers.empty())
    dispatcher_.add(id, stage.rules, std::move(stage.unlaunched));
  else
    cluster_.send_all(command::Exchange{id, std::move(placement.transfers)});
}

void Scheduler::on(int /*rank*/, report::Exchanged& exchanged) {
  const auto found = stages_.find(exchanged.stage);
  if (found == stages_.end()) return;
  auto& [id, stage] = *found;
  throw_if_failed(exchanged.error, id, stage.name);
  emit(event::ExchangeEnded{id, exchanged.bytes, seconds_since(stage.start)});
  dispatcher_.add(id, stage.rules, std::move(stage.unlaunched));
}

void Scheduler::on(int rank, report::Recalled& recalled) {
  if (recalled.stage >= first_since_recovery_) dispatcher_.recalled(rank, recalled);
}

void Scheduler::on(int rank, report::TasksEnded& batch) {
  catalog_.note(rank, batch.cache_changes);
  for (const executor::TaskReport& task : batch.tasks)
    if (task.stage >= first_since_recovery_) dispatcher_.finished(rank, task);
  for (executor::TaskReport& task : batch.tasks)
    if (const auto found = stages_.find(task.stage); found != stages_.end()) on_task(rank, found->second, task);
}

void Scheduler::on_task(int rank, Stage& stage, executor::TaskReport& report) {
  Goal& goal = *stage.goal;
  const std::size_t position = stage.positions[report.index];
  const PartitionId partition = goal.partition(position);
  emit(event::TaskEnded{report.stage, partition, goal.history_or_none(position).attempts, rank, report.slot,
                        report.outcome, report.metrics, report.error});
  switch (report.outcome) {
    case TaskOutcome::succeeded:
      if (goal.accept(position, rank, report) && !report.updates.empty())
        stage.updates[position] = std::move(report.updates);
      if (goal.result_bytes() > options_.max_result_size) refuse_large_result(stage.name, options_.max_result_size);
      break;
    case TaskOutcome::too_large:
      refuse_large_result(stage.name, options_.max_result_size);
    case TaskOutcome::input_missing:
    case TaskOutcome::cancelled:
      // The goal's next stage computes these blocks instead of counting on them.
      if (std::ranges::none_of(stage.needs[report.index], &Need::cached)) throw InternalError("a task lost its input");
      for (const Need& need : stage.needs[report.index])
        if (need.cached && need.dataset->cache) need.dataset->cache->set(need.partition, {});
      break;
    case TaskOutcome::failed:
    case TaskOutcome::refused: {
      TaskHistory& history = goal.history(position);
      ++history.attempts;
      if (++history.failures >= options_.task_attempts || report.outcome == TaskOutcome::refused)
        throw JobError({report.stage, stage.name, partition, rank, history.attempts, report.error});
      return dispatcher_.retry(report.stage, report.index);
    }
  }
  if (--stage.unfinished > 0) return;
  if (goal.reader() != nullptr && goal.missing().empty()) return seal(report.stage, stage);
  ready_.push_back(&goal);
  end_stage(report.stage, true);
}

void Scheduler::seal(StageId id, Stage& stage) {
  const Dataset& reader = *stage.goal->reader();
  std::vector<command::Seal> seals(slots().size(),
                                   {id, reader.shuffle->writer->id, reader.partitions, reader.lanes, {}});
  for (const MapOutput& output : reader.shuffle->outputs)
    seals[static_cast<std::size_t>(output.rank)].kept.push_back(output.attempt);
  for (std::size_t rank = 0; rank < seals.size(); ++rank) cluster_.send(static_cast<int>(rank), std::move(seals[rank]));
}

void Scheduler::on(int /*rank*/, report::Sealed& sealed) {
  const auto found = stages_.find(sealed.stage);
  if (found == stages_.end()) return;
  throw_if_failed(sealed.error, sealed.stage, found->second.name);
  Goal& goal = *found->second.goal;
  Dataset& reader = *goal.reader();
  reader.shuffle->sizes = std::move(sealed.sizes);
  end_stage(sealed.stage, true);
  if (!std::exchange(reader.shuffle->changed, false)) return meet(goal);

  // Rows made from the old output and from the new must not meet in one answer.
  catalog_.discard_descendants(reader);
  if (&goal == root_) return meet(goal);
  for (auto& [id, other] : goals_) other.discard_results();
  restart_job();
}

void Scheduler::meet(Goal& goal) {
  if (&goal == root_) return end_job({goal.take_results(), nullptr});
  if (Dataset* surveyed = goal.surveyed()) surveyed->survey->result = surveyed->survey->conclude(goal.take_results());
  for (Goal* dependent : std::exchange(goal.dependents, {}))
    if (--dependent->awaited == 0) ready_.push_back(dependent);
}

void Scheduler::end_stage(StageId id, bool succeeded) {
  const auto node = stages_.extract(id);
  dispatcher_.remove(id);
  cluster_.send_all(command::EndStage{id});
  emit(event::StageEnded{id, succeeded});
  for (const auto& [position, updates] : node.mapped().updates)
    for (const auto& update : updates) options_.accumulate(update);
}

void Scheduler::restart_job() {
  while (!stages_.empty()) end_stage(stages_.begin()->first, false);
  for (auto& [id, goal] : goals_) {
    goal.awaited = 0;
    goal.dependents.clear();
  }
  ready_.assign(root_ == nullptr ? 0 : 1, root_);
}

void Scheduler::end_job(JobOutcome outcome) {
  if (std::exchange(root_, nullptr) == nullptr) return;
  while (!stages_.empty()) {
    try {
      end_stage(stages_.begin()->first, false);
    } catch (...) {  // NOLINT(bugprone-empty-catch): an accumulator's merge threw, and the job has an error already
    }
  }
  ready_.clear();
  goals_.clear();
  emit(event::JobEnded{jobs_ - 1, outcome.error == nullptr});
  outcome_ = std::move(outcome);
}

void Scheduler::recover(std::span<const int> lost) {
  std::optional<TaskFailure> conviction;
  for (const auto& [id, stage] : stages_) {
    for (const int rank : lost) {
      for (const std::uint32_t index : dispatcher_.tasks_on(id, rank)) {
        TaskHistory& history = stage.goal->history(stage.positions[index]);
        history.suspect = true;
        history.last_rank = rank;
        ++history.attempts;
        if (stage.rules.isolated && ++history.deaths_alone >= kDeathsThatConvict) {
          conviction = {id,   stage.name,       stage.goal->partition(stage.positions[index]),
                        rank, history.attempts, "its process died each time, also when nothing else ran there"};
        }
      }
    }
  }
  dispatcher_.reset_without(lost);
  first_since_recovery_ = next_stage_;
  catalog_.lose(lost);
  step([&] {
    if (conviction) throw JobError(*conviction);
    restart_job();
  });
}

}  // namespace sluice::scheduler
