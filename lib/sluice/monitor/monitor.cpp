#include "sluice/monitor/monitor.hpp"

#include <fmt/chrono.h>
#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <fstream>

#include "sluice/base/error.hpp"
#include "sluice/base/process.hpp"
#include "sluice/base/variables.hpp"
#include "sluice/monitor/event_log.hpp"
#include "sluice/monitor/live_server.hpp"
#include "sluice/monitor/progress_display.hpp"

namespace sluice::monitor {
namespace {

using namespace std::chrono_literals;

RunStarted describe_run(Allocation ranks) {
  RunStarted run;
  run.command = command_line();
  if (!run.command.empty()) run.command.front() = std::filesystem::path(run.command.front()).filename();
  run.date = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)));
  run.slurm_job = variable("SLURM_JOB_ID").value_or("");
  run.hosts = std::move(ranks.hosts);
  run.slots = std::move(ranks.slots);
  run.memory = std::move(ranks.memory);
  for (const SettingInfo& setting : all_settings())
    run.settings.emplace(setting.name, variable(setting.variable().c_str()).value_or(""));
  return run;
}

std::unique_ptr<Terminal> terminal_for(ProgressStyle style) {
  if (style == ProgressStyle::lines || (style == ProgressStyle::automatic && variable("TERM") == "dumb"))
    return nullptr;
  auto terminal = Terminal::find();
  return terminal || style != ProgressStyle::bars ? std::move(terminal)
                                                  : std::make_unique<Terminal>(::dup(STDERR_FILENO));
}

}  // namespace

Monitor::Monitor() = default;
Monitor::~Monitor() = default;

void Monitor::start(const Settings& settings, Allocation ranks, Clock::time_point origin) {
  const std::scoped_lock lock(mutex_);
  if (finished_) return;
  if (std::error_code absent; settings.ui && std::filesystem::is_other(settings.event_log, absent))
    throw UsageError("--ui reads the event log back, so " + settings.event_log + " must be an ordinary file");
  if (!settings.event_log.empty() || settings.ui)
    log_ =
        std::make_unique<EventLog>(settings.event_log, describe_run(std::move(ranks)), origin, settings.ui ? 1s : 10s);
  if (settings.ui) {
    server_ = std::make_unique<LiveServer>(log_->path(), log_->run(), *settings.ui);
    server_->announce();
  }
  if (settings.progress != ProgressStyle::off)
    progress_ = std::make_unique<ProgressDisplay>(terminal_for(settings.progress), origin);
}

void Monitor::record(const Event& event) {
  const std::scoped_lock lock(mutex_);
  if (log_) log_->record(event);
  if (progress_) progress_->record(event);
}

void Monitor::finish(int status) {
  const std::scoped_lock lock(mutex_);
  finished_ = true;
  progress_.reset();
  server_.reset();
  if (log_) log_->finish(status);
  log_.reset();
}

}  // namespace sluice::monitor
