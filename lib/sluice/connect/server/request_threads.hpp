// Threads for requests, which may wait long and recurse deeply.
#pragma once
#include <chrono>
#include <functional>
#include <memory>

namespace sluice::connect {

class RequestThreads {
 public:
  RequestThreads();

  /// Starts `work` at once, on an idle thread or a new one. It must not throw. Throws Error if no thread can be made.
  void run(std::move_only_function<void()> work);
  /// Returns whether all work has ended.
  [[nodiscard]] bool wait_until_idle(std::chrono::milliseconds patience);

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;  // with the threads, which are detached
};

}  // namespace sluice::connect
