// What happens when users' code calls exit() or crashes.
#pragma once
#include <functional>

#include "sluice/comm/world.hpp"

namespace sluice::executor {

/// While it lives, a task that ends its process is named, and the other ranks notice: an exit() without MPI_Finalize
/// would leave them waiting, or pass for success. There may be one at a time.
class SuddenDeathGuard {
 public:
  /// `on_driver_exit` is called instead if it is the driver's own code that calls exit().
  SuddenDeathGuard(comm::World& world, std::function<void(int)> on_driver_exit);
  SuddenDeathGuard(const SuddenDeathGuard&) = delete;
  SuddenDeathGuard& operator=(const SuddenDeathGuard&) = delete;
  ~SuddenDeathGuard();
};

}  // namespace sluice::executor
