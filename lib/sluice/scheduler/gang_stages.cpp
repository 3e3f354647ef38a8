// How the scheduler runs barrier stages: alone, on all slots at once, and again as a whole after any mishap.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "sluice/base/error.hpp"
#include "sluice/scheduler/gang_state.hpp"
#include "sluice/scheduler/scheduler.hpp"

namespace sluice::scheduler {
namespace {

/// Two deaths could be chance, and a gang cannot be tried apart from the driver.
constexpr unsigned kDeathsThatConvictAGang = 3;

}  // namespace

std::vector<Seat> seats_of_gang(Members members, std::span<const unsigned> slots, unsigned cores) {
  std::vector<Seat> seats;
  for (int rank = 0; rank < std::ssize(slots); ++rank) {
    const unsigned own = slots[static_cast<std::size_t>(rank)];
    if (members == Members::per_slot)
      seats.insert(seats.end(), own / cores, {rank, cores});
    else if (own >= cores)
      seats.push_back({rank, own});
  }
  return seats;
}

void Scheduler::pursue_gang(Goal& goal) {
  Dataset& writer = goal.last();
  Dataset& members = *writer.parents.front();
  const unsigned cores = StagePlanner(writer).plan().cores;
  TaskGroup group;
  group.seats = seats_of_gang(writer.gang->members, slots(), cores);
  if (group.seats.empty())
    throw UsageError(fmt::format("a gang needs {} slot(s) for each member, and no rank that is alive has more than {}",
                                 cores, std::ranges::max(slots())));

  const std::uint64_t all_cores = std::accumulate(group.seats.begin(), group.seats.end(), 0ULL,
                                                  [](auto sum, const Seat& seat) { return sum + seat.cores; });
  std::uint64_t cores_before = 0;
  members.cuts = {0};
  for (const Seat& seat : group.seats)
    members.cuts.push_back(
        static_cast<PartitionId>(even_cut(members.parents.front()->partitions, all_cores, cores_before += seat.cores)));
  members.partitions = static_cast<PartitionId>(group.seats.size());
  goal.start_over_with(members.partitions);

  StagePlanner planner(writer);
  group.positions = goal.missing();
  for (const std::size_t member : group.positions) group.inputs.push_back(planner.inputs_of(goal.partition(member)));
  if (await_inputs(goal, planner, group.inputs)) return;
  // A member may keep MPI to itself, which would leave another stage's exchange waiting.
  if (!stages_.empty()) return deferred_.push_back(&goal);
  gang_running_ = true;
  start_stage(goal, planner, std::move(group));
}

executor::GangPlan Scheduler::plan_gang(const Stage& stage) const {
  const Dataset& writer = stage.goal->last();
  GangSpec& gang = *writer.gang;
  if (!gang.state && !gang.fingerprint && options_.run != nullptr) gang.state = load_gang_state(*options_.run, writer);
  gang.start = gang.state;
  executor::GangPlan plan{gang.members, {}, options_.hosts, gang.state, options_.save_every, options_.run != nullptr};
  for (const Seat& seat : stage.seats) plan.ranks.push_back(seat.rank);
  return plan;
}

void Scheduler::on(int /*rank*/, executor::report::GangSaid& said) {
  const auto found = stages_.find(said.stage);
  if (found == stages_.end()) return;
  const Dataset& writer = found->second.goal->last();
  if (said.is_state) {
    writer.gang->state = said.bytes;
    if (options_.run != nullptr) store_gang_state(*options_.run, writer, said.bytes);
  } else if (writer.gang->on_message) {
    if (const auto point = writer.gang->on_message(said.bytes)) emit(event::RoundEnded{said.stage, *point});
  }
}

void Scheduler::on_member(int rank, Stage& stage, executor::TaskReport& report) {
  Goal& goal = *stage.goal;
  const StageId id = report.stage;
  const auto start_again = [&] {
    ready_.push_back(&goal);
    end_stage(id, false);
  };
  const auto fail = [&](const std::string& error) {
    TaskHistory& history = goal.history(0);
    ++history.attempts;
    if (++history.failures >= options_.task_attempts || report.outcome == TaskOutcome::refused)
      throw JobError({id, stage.name, report.index, rank, history.attempts, error});
    start_again();
  };
  if (report.outcome == TaskOutcome::input_missing) {
    forget_cached(stage.inputs[report.index].needs);
    return start_again();
  }
  // A member that was cancelled has been released by another, whose report or death will tell why.
  if (report.outcome != TaskOutcome::succeeded && report.outcome != TaskOutcome::cancelled) return fail(report.error);
  if (report.outcome == TaskOutcome::succeeded) stage.member_reports.emplace(report.index, report);
  if (!stage.close(report.index)) return;
  if (stage.member_reports.size() < stage.seats.size()) return fail("the gang broke up");

  goal.last().gang->state = goal.last().gang->start;
  std::uint64_t fingerprint = 0;
  std::optional<std::uint64_t>& earlier = goal.last().gang->fingerprint;
  for (auto& [member, each] : stage.member_reports) {
    (void)goal.accept(member, stage.seats[member].rank, each);
    if (each.metrics.shuffle_write_rows > 0) fingerprint = mix(fingerprint, hash_of(each.result));
    if (!earlier && !each.updates.empty()) stage.updates[member] = std::move(each.updates);
  }
  if (std::exchange(earlier, fingerprint).value_or(fingerprint) != fingerprint) goal.reader()->shuffle->changed = true;
  finish_stage(id, stage);
}

std::optional<TaskFailure> Scheduler::suspect_gang(std::span<const int> lost, StageId id, const Stage& stage) {
  const auto seat = std::ranges::find_first_of(stage.seats, lost, {}, &Seat::rank);
  if (seat == stage.seats.end()) return std::nullopt;
  TaskHistory& history = stage.goal->history(0);
  ++history.attempts;
  const bool executor_left = std::ranges::any_of(stage.seats, [lost](const Seat& other) {
    return other.rank != kDriverRank && std::ranges::count(lost, other.rank) == 0;
  });
  if (++history.deaths < kDeathsThatConvictAGang - (executor_left ? 0 : 1)) return std::nullopt;
  return TaskFailure{id,         stage.name,       static_cast<std::size_t>(seat - stage.seats.begin()),
                     seat->rank, history.attempts, "a member's process died each time that the gang ran"};
}

}  // namespace sluice::scheduler
