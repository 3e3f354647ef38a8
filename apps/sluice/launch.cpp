#include "launch.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <utility>

#include "allocation.hpp"
#include "mpi_settings.hpp"
#include "rank_start.hpp"
#include "sluice/base/job_status.hpp"
#include "sluice/base/launcher.hpp"
#include "sluice/base/log.hpp"
#include "sluice/base/process.hpp"
#include "sluice/base/settings.hpp"
#include "sluice/base/stop_signals.hpp"
#include "sluice/base/variables.hpp"
#include "sluice/monitor/terminal.hpp"
#include "srun.hpp"
#include "status_file.hpp"
#include "system.hpp"

namespace sluice::command {
namespace {

/// The mpirun that we were built with, or the one on PATH if that has moved.
std::string find_mpirun() { return find_program(::access(SLUICE_MPIRUN, X_OK) == 0 ? SLUICE_MPIRUN : "mpirun"); }

unsigned count_of(int ranks, const std::optional<Allocation>& allocation) {
  if (ranks != kUsualRanks) return static_cast<unsigned>(ranks);
  return allocation ? allocation->ranks() : 1;
}

/// In an allocation it is srun, which binds, accounts and cleans up as the site intends, but cannot recover.
LaunchCommand prepare_command(int ranks, const std::vector<std::string>& words) {
  const auto allocation = Allocation::current();
  const unsigned count = count_of(ranks, allocation);
  const std::vector<std::string> recovery = prepare_recovery(Settings::from_environment().recovery);
  LaunchCommand command;
  Watch watch = recovery.empty() ? Watch::none : Watch::recovery;
  if (const auto srun = allocation && recovery.empty() ? prepare_srun(allocation->place(count)) : std::nullopt) {
    command = {*srun, Launcher::srun};
    watch = Watch::failure;
  } else {
    command = {{find_mpirun(), "-n", std::to_string(count)}, Launcher::mpirun};
    if (allocation)
      append(command.words, map_ranks_by(allocation->is_even() || count != allocation->ranks() ? "node" : "slot"));
    append(command.words, recovery);
  }
  append(command.words, rank_command(words, watch));
  return command;
}

/// Whether the program's own code brought the job down. The launcher then stops the other ranks by a signal, which the
/// driver takes for a request to resume later.
bool has_crashed(const Ending& ending, const JobStatus& job) {
  if (ending.asked_to_stop || ending.interruption != 0 || job.driver_status.value_or(kResumeStatus) != kResumeStatus)
    return false;
  // A rank whose stack has overflowed cannot say so itself.
  constexpr std::array kCrashes{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
  return job.faulted || std::ranges::contains(kCrashes, ending.status - kSignalStatusBase);
}

bool is_death_by_stop_signal(int status) {
  return status == kSignalStatusBase + SIGTERM || status == kSignalStatusBase + SIGUSR1;
}

/// Whether a request to stop came while no driver was there to answer it: after a script's program had succeeded, which
/// says nothing of the rest of the script, or before the ranks were ready.
bool was_stopped_unheard(const Ending& ending, const JobStatus& job, int status) {
  const bool signalled = ending.asked_to_stop || ending.interruption != 0;
  if (job.driver_status) return is_death_by_stop_signal(status) || (status != 0 && signalled);
  const int first = ending.interruption != 0 ? kSignalStatusBase + ending.interruption : job.rank_status.value_or(0);
  return job.starting && (is_death_by_stop_signal(first) || (ending.status != 0 && ending.asked_to_stop));
}

int exit_status(const Ending& ending, const JobStatus& job, Launcher launcher) {
  // When Ctrl-C reaches mpirun, the ranks see SIGTERM, and take it for a request to stop and resume later.
  if (ending.interruption == SIGINT) return kSignalStatusBase + SIGINT;
  if (job.driver_status.value_or(0) != 0) return *job.driver_status;
  const int status = job.rank_status.value_or(0) != 0 ? *job.rank_status : ending.status;
  if (was_stopped_unheard(ending, job, status)) return kResumeStatus;
  if (ending.interruption != 0) return job.driver_status.value_or(kSignalStatusBase + ending.interruption);
  if (job.driver_status && job.rank_status) return ending.status;  // it recovered from whatever became of the ranks

  if (const int signal = status - kSignalStatusBase; signal > 0 && signal < NSIG) {
    // srun names the tasks itself, and kills the others whatever became of the first.
    if (launcher == Launcher::mpirun)
      notify(fmt::format("a rank died of signal {} ({}){}", signal, ::strsignal(signal),
                         signal == SIGKILL ? "; the machine may have run out of memory" : ""));
  } else if (job.starting && !job.driver_status && launcher == Launcher::mpirun) {
    notify("the program was cut short: a rank ended before the driver had finished");
    if (status == 0) return 1;
  }
  return status;
}

bool is_resumable(int status, const Ending& ending, const JobStatus& job) {
  if (status == kResumeStatus) return true;
  if (status == 0 || job.driver_status || ending.interruption == SIGINT) return false;
  if (job.running || ending.asked_to_stop || ending.interruption != 0) return true;
  return is_death_by_stop_signal(status) || (status == kSignalStatusBase + SIGKILL && !job.starting);
}

Outcome run(const Supervisor& supervisor, const LaunchCommand& command) {
  const Ending ending = supervisor.run(command);
  JobStatus job = JobStatus::read();
  const bool crashed = has_crashed(ending, job);
  if (crashed) job.driver_status.reset();
  const int status = exit_status(ending, job, command.launcher);
  if (crashed) return {status == kResumeStatus ? 1 : status, false};
  return {status, is_resumable(status, ending, job)};
}

/// mpirun's own word cannot be trusted, so the driver's must reach us even from another node.
StatusFile make_status_file(Launcher launcher) {
  if (launcher == Launcher::srun || !Allocation::current() || on_first_allocated_node()) return {};
  const std::filesystem::path folder = ::access(".", W_OK) == 0 ? "." : variable("HOME").value_or(".");
  return StatusFile(folder / (".sluice-status-" + random_hex()));
}

/// Whether this process is to be the program's only rank, or one that srun has already started.
bool settle_as_rank(int ranks) {
  if (const auto tasks = tasks_of_srun()) {
    if (ranks == 1) forget_launcher();
    if (ranks == kUsualRanks || ranks == 1 || std::cmp_equal(ranks, *tasks)) return true;
    throw UsageError(fmt::format(
        "srun has started `sluice run -n {}` {} times; leave srun out, as `sluice run` calls it", ranks, *tasks));
  }
  const auto allocation = Allocation::current();
  return count_of(ranks, allocation) == 1 && (!allocation || on_allocated_node());
}

}  // namespace

int launch(int ranks, std::vector<std::string> words) {
  words.front() = find_program(words.front());
  export_mpi_settings();
  monitor::describe_stderr_to_ranks();
  if (settle_as_rank(ranks)) {
    forget_status_file();
    execute(std::move(words));
  }
  const LaunchCommand command = prepare_command(ranks, words);
  const Supervisor supervisor;
  const StatusFile status_file = make_status_file(command.launcher);
  return run(supervisor, command).status;
}

Outcome supervise(const Supervisor& supervisor, int ranks, std::vector<std::string> words) {
  words.front() = find_program(words.front());
  export_mpi_settings();
  const Outcome outcome = run(supervisor, prepare_command(ranks, words));
  if (outcome.status != 0 || JobStatus::read().launched) return outcome;
  notify("the ranks could not be started");  // for which srun may exit with 0
  return {.status = 1, .resumable = true};
}

}  // namespace sluice::command
