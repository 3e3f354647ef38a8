// Runs mpirun, and sees to it that no process of the job outlives it.
#pragma once
#include <csignal>
#include <string>
#include <vector>

namespace sluice::command {

struct Ending {
  int status = 0;        ///< mpirun's
  int interruption = 0;  ///< the signal by which we were told to stop, if we were
};

/// From its construction on, the signals that would end this process wait for run() instead.
class Supervisor {
 public:
  Supervisor();

  /// SIGINT, SIGTERM, SIGHUP and SIGQUIT stop the job: the ranks get a signal that they can catch and a moment to
  /// tidy up, and are then killed. SIGUSR1 and SIGUSR2 are passed on.
  [[nodiscard]] Ending run(const std::vector<std::string>& mpirun_command) const;

 private:
  sigset_t awaited_{};
  sigset_t original_mask_{};
};

}  // namespace sluice::command
