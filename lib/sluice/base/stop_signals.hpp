// The signals that ask a program to stop.
#pragma once
#include <functional>
#include <thread>
#include <vector>

namespace sluice {

/// "Stopped early; resume me."
inline constexpr int kResumeStatus = 75;

/// Catches SIGINT, SIGTERM and SIGUSR1 while it lives, except those that the program handles or ignores itself.
/// There may be one at a time.
class StopSignals {
 public:
  /// `on_signal` gets the first of them, on an ordinary thread.
  explicit StopSignals(std::function<void(int)> on_signal);
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

 private:
  std::vector<int> caught_;
  std::thread watcher_;
};

}  // namespace sluice
