#include "launch.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "mpi_settings.hpp"
#include "rank_start.hpp"
#include "sluice/base/log.hpp"
#include "sluice/base/settings.hpp"
#include "status_file.hpp"
#include "supervisor.hpp"
#include "system.hpp"

namespace sluice::command {
namespace {

/// The mpirun that we were built with, or the one on PATH if that has moved.
std::string find_mpirun() { return find_program(::access(SLUICE_MPIRUN, X_OK) == 0 ? SLUICE_MPIRUN : "mpirun"); }

int exit_status(const Ending& ending, const StatusFile::Report& driver) {
  // When Ctrl-C reaches mpirun, the ranks see SIGTERM, and take it for a request to stop and resume later.
  if (ending.interruption == SIGINT) return kSignalStatusBase + SIGINT;
  if (driver.status.value_or(0) != 0) return *driver.status;
  if (ending.interruption != 0) return kSignalStatusBase + ending.interruption;

  if (const int signal = ending.status - kSignalStatusBase; signal > 0 && signal < NSIG) {
    notify(fmt::format("a rank died of signal {} ({}){}", signal, ::strsignal(signal),
                       signal == SIGKILL ? "; the machine may have run out of memory" : ""));
  } else if (driver.started && !driver.status) {
    notify("the program was cut short: a rank ended before the driver had finished");
    if (ending.status == 0) return 1;
  }
  return ending.status;
}

}  // namespace

int launch(int ranks, std::vector<std::string> words) {
  words.front() = find_program(words.front());
  export_mpi_settings();
  if (ranks == 1) {
    ::unsetenv(kStatusFileVariable);  // it would belong to a job that started this one
    execute(std::move(words));
  }

  std::vector<std::string> command{find_mpirun(), "-n", std::to_string(ranks)};
  for (std::string& word : prepare_recovery(Settings::from_environment().recovery)) command.push_back(std::move(word));
  for (std::string& word : rank_command(words)) command.push_back(std::move(word));
  const Supervisor supervisor;
  const StatusFile status_file;
  set_variable(kStatusFileVariable, status_file.path());
  const Ending ending = supervisor.run(command);
  return exit_status(ending, status_file.read());
}

}  // namespace sluice::command
