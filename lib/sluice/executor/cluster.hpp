// The two ends of the connection between the driver and the executors.
#pragma once
#include <span>

#include "sluice/base/function_ref.hpp"
#include "sluice/executor/protocol.hpp"

namespace sluice::executor {

/// The executors, as the driver sees them. Sending never blocks, and never calls back into the sender.
class Cluster {
 public:
  virtual ~Cluster() = default;
  virtual void send(int rank, Command command) = 0;
  virtual void send_all(Command command) = 0;
};

/// The driver, as the executors see it. Called from any thread.
class Supervisor {
 public:
  virtual ~Supervisor() = default;
  virtual void receive(int rank, Report report) = 0;
  /// The `lost` ranks have died. The survivors have dropped every task but those `running`, and every stage that has
  /// none. Any report may have been lost, and any command but Release and Retract.
  /// The driver calls `resume` at a moment when it is not sending; commands are discarded until then.
  virtual void recover(std::span<const int> lost, std::span<const SurvivingTask> running,
                       FunctionRef<void()> resume) = 0;
};

}  // namespace sluice::executor
