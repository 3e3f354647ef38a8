// What the ranks tell `sluice run`, which cannot trust mpirun: that may exit with 0 after losing ranks, or wait for
// ever. Each appends lines to the file that a variable names.
#pragma once
#include <optional>
#include <string>

namespace sluice {

inline constexpr const char* kStatusFileVariable = "SLUICE_STATUS_FILE";

struct JobStatus {
  bool starting = false;  ///< some rank has called sluice::run
  bool running = false;   ///< all have, and a death among them will be noticed
  std::optional<int> driver_status;
  /// Of the first rank to end, or if it succeeded, of the first to fail. Known only with recovery on.
  std::optional<int> rank_status;

  /// Of this process's job. It is empty if there is no file.
  [[nodiscard]] static JobStatus read();

  static void tell_starting();
  static void tell_running();
  static void tell_driver_status(int status);
  static void tell_rank_status(int status);
};

}  // namespace sluice
