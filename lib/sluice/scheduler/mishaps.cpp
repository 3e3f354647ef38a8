// What the scheduler does about lost ranks and straggling tasks.
#include <algorithm>

#include "sluice/base/error.hpp"
#include "sluice/scheduler/scheduler.hpp"

namespace sluice::scheduler {
namespace {

/// One death while running alone could still be chance.
constexpr unsigned kDeathsThatConvict = 2;

}  // namespace

std::optional<TaskFailure> Scheduler::suspect_tasks_on(int rank, StageId id, const Stage& stage) {
  std::optional<TaskFailure> conviction;
  for (const auto& [index, may_have_started] : dispatcher_.tasks_on(id, rank)) {
    if (!stage.open[index] || !stage.saved.empty()) continue;
    TaskHistory& history = stage.goal->history(stage.positions[index]);
    history.caution = may_have_started || history.caution != Caution::none ? Caution::alone : Caution::off_driver;
    history.last_rank = rank;
    if (history.caution != Caution::alone) continue;
    ++history.attempts;
    ++history.deaths;
    if (stage.rules.caution == Caution::alone && ++history.deaths_alone >= kDeathsThatConvict) {
      conviction = {id,   stage.name,       stage.goal->partition(stage.positions[index]),
                    rank, history.attempts, "its process died each time, also when nothing else ran there"};
    }
  }
  return conviction;
}

void Scheduler::recover(std::span<const int> lost, std::span<const executor::SurvivingTask> running) {
  if (!lost.empty()) emit(event::RanksLost{{lost.begin(), lost.end()}});
  std::optional<TaskFailure> conviction;
  for (const auto& [id, stage] : stages_) {
    if (!stage.seats.empty()) conviction = suspect_gang(lost, id, stage);
    for (const int rank : lost)
      if (auto failure = stage.seats.empty() ? suspect_tasks_on(rank, id, stage) : std::nullopt)
        conviction = std::move(failure);
  }
  dispatcher_.reset_without(lost, running);
  first_since_recovery_ = next_stage_;
  catalog_.lose(lost);

  survivors_.clear();
  std::map<StageId, std::set<std::size_t>> running_by_stage;
  for (const executor::SurvivingTask& task : running) {
    survivors_.insert(task.attempt_id);
    running_by_stage[task.stage].insert(task.index);
  }
  for (const auto& [id, indices] : running_by_stage)
    if (!stages_.contains(id)) cluster_.send_all(executor::command::EndStage{id});

  step([&] {
    if (conviction) throw JobError(*conviction);
    for (auto next = stages_.begin(); next != stages_.end();) {
      auto& [id, stage] = *next++;
      stage.phase = Stage::Phase::draining;
      for (std::size_t index = 0; index < stage.open.size(); ++index)
        if (stage.open[index] && !running_by_stage[id].contains(index)) stage.close(index);
      if (stage.unfinished == 0 || !stage.seats.empty()) end_stage(id, false);
    }
    restart_job();
  });
}

void Scheduler::speculate(Clock::time_point now) {
  step([&] {
    const StageId end = next_stage_;
    for (auto at = stages_.begin(); at != stages_.end() && at->first < end; ++at)
      if (at->second.may_be_copied && at->second.phase == Stage::Phase::running) copy_stragglers(at->first, now);
  });
}

void Scheduler::copy_stragglers(StageId id, Clock::time_point now) {
  const Stage& stage = stages_.at(id);
  Goal& goal = *stage.goal;
  auto [indices, idle_ranks, room] = dispatcher_.stragglers(id, now);
  std::erase_if(indices, [&](std::uint32_t index) {
    return !stage.open[index] || goal.history_or_none(stage.positions[index]).copied;
  });
  indices.resize(std::min(indices.size(), room));
  if (indices.empty()) return;

  std::ranges::sort(indices);
  StagePlanner planner(goal.last());
  TaskGroup copies;
  copies.rules.only = std::move(idle_ranks);
  for (const std::uint32_t index : indices) {
    const std::size_t position = copies.positions.emplace_back(stage.positions[index]);
    copies.inputs.push_back(planner.inputs_of(goal.partition(position)));
    goal.history(position).copied = true;
    ++goal.history(position).attempts;
  }
  if (unshuffled_in(copies.inputs).empty() && planner.unsurveyed().empty())
    start_stage(goal, planner, std::move(copies));
}

}  // namespace sluice::scheduler
