#include "sluice/monitor/history.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "sluice/base/overloaded.hpp"
#include "sluice/base/stop_signals.hpp"

namespace sluice::monitor {
namespace {

/// Thirty years. Anything beyond is damage, and would overflow a count of ticks.
bool is_time(double seconds) { return seconds > -1 && seconds < 1e9; }

/// Calls `use` with the element, if there is one.
template <class Map>
bool with_element(Map& map, typename Map::key_type key, auto use) {
  const auto found = map.find(key);
  if (found != map.end()) use(found->second);
  return found != map.end();
}

}  // namespace

std::string Job::title() const { return about.line.empty() ? about.name : about.name + " at " + about.line; }

bool Run::add(LogEntry entry) {
  const double time = entry.time;
  if (!is_time(time)) return false;
  const auto begin = [&](auto& periods, auto key, auto& started) {
    const auto [at, is_new] = periods.try_emplace(key);
    if (!is_new) return false;
    at->second.start = time;
    at->second.about = std::move(started);
    open_.push_back(&at->second);
    return true;
  };
  const auto on_cache = [&](event::CacheChanged& cache) {
    if (cache.freed) {
      with_element(caches, cache.dataset, [](auto& known) { known.freed = true; });
    } else {
      disk_cache_grew_ |= cache.level == "disk";
      caches.insert_or_assign(cache.dataset, cache);
    }
    return true;
  };
  const bool fits = std::visit(
      Overloaded{
          [&](event::JobStarted& started) { return begin(jobs, started.job, started); },
          [&](event::StageStarted& started) {
            return jobs.contains(started.job) && begin(stages, started.stage, started);
          },
          [&](event::TaskEnded& ended) { return add_task(ended); },
          [&](event::ExchangeEnded& ended) {
            return is_time(ended.seconds) && with_element(stages, ended.stage, [&](Stage& stage) {
                     stage.exchange_seconds = ended.seconds;
                     stage.exchanged_bytes = ended.bytes;
                   });
          },
          [&](event::RoundEnded& ended) {
            return with_element(stages, ended.stage, [&](Stage& stage) { stage.curve.push_back(ended.point); });
          },
          on_cache,
          [&](event::StageEnded& ended) {
            return with_element(stages, ended.stage, [&](Stage& stage) {
              stage.persists_to_disk = std::exchange(disk_cache_grew_, false);
              end(stage, time, ended.succeeded ? State::succeeded : State::failed);
            });
          },
          [&](event::JobEnded& ended) {
            return with_element(jobs, ended.job, [&](Job& job) {
              job.error = std::move(ended.error);
              end(job, time, ended.succeeded ? State::succeeded : ended.cancelled ? State::cancelled : State::failed);
              for (auto at = stages.rbegin(); at != stages.rend() && at->second.about.job == ended.job; ++at)
                if (ended.cancelled && at->second.state == State::failed) at->second.state = State::cancelled;
            });
          },
          [&](event::RanksLost& gone) {
            for (const int rank : gone.ranks)
              if (rank >= 0 && rank < std::ssize(about.slots)) lost.emplace(rank, time);
            return true;
          },
          [&](event::QueryEnded& query) {
            queries.push_back(std::move(query));
            return true;
          },
          [&](event::BatchEnded& batch) {
            if (is_time(batch.seconds)) streams[batch.query].push_back(batch);
            return is_time(batch.seconds);
          },
          [&](RunEnded& ended) {
            status = ended.status;
            return true;
          },
          [](auto& /*other*/) { return true; },
      },
      entry.detail);
  if (fits) seconds = std::max(seconds, time);
  for (Period* period : open_) period->end = seconds;
  return fits;
}

bool Run::add_task(event::TaskEnded& ended) {
  const Metrics& metrics = ended.metrics;
  if (ended.rank < 0 || ended.rank >= std::ssize(about.slots) ||
      ended.slot >= about.slots[static_cast<std::size_t>(ended.rank)] || !is_time(ended.started) ||
      !is_time(metrics.task_seconds) || !is_time(metrics.repeat_seconds))
    return false;
  return with_element(stages, ended.stage, [&](Stage& stage) {
    stage.tasks.push_back({std::max(ended.started, stage.start), ended.partition, ended.rank, ended.slot,
                           std::max(ended.cores, 1U), ended.attempt, ended.outcome, metrics});
    stage.core_seconds += metrics.task_seconds * ended.cores;
    if (ended.outcome == TaskOutcome::succeeded) {
      ++stage.done;
      stage.total += metrics;
    } else if (ended.outcome == TaskOutcome::failed || ended.outcome == TaskOutcome::refused) {
      failures.push_back({ended.stage, ended.partition, ended.rank, std::move(ended.error)});
    }
  });
}

void Run::end(Period& period, double time, State state) {
  period.end = std::max(time, period.start);
  period.state = state;
  std::erase(open_, &period);
}

std::size_t Run::slots_at(double time) const {
  std::size_t slots = std::reduce(about.slots.begin(), about.slots.end(), std::size_t{0});
  for (const auto& [rank, when] : lost) slots -= when <= time ? about.slots[static_cast<std::size_t>(rank)] : 0;
  return std::max<std::size_t>(slots, 1);
}

double Run::seconds_in_jobs() const {
  double total = 0;
  for (const auto& [key, job] : jobs) total += job.seconds();
  return total;
}

std::size_t Run::attempts() const {
  std::size_t total = 0;
  for (const auto& [key, stage] : stages) total += stage.tasks.size();
  return total;
}

std::string Run::outcome(bool live) const {
  if (!status) return live ? "running" : "still running, or killed";
  if (*status == kResumeStatus) return "stopped early, to be resumed";
  return *status == 0 ? "succeeded" : fmt::format("exited with status {}", *status);
}

std::string_view name_of(State state) {
  return std::to_array<std::string_view>(
      {"unfinished", "succeeded", "failed", "cancelled"})[static_cast<std::size_t>(state)];
}

}  // namespace sluice::monitor
