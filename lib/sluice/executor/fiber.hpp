// A function that runs on a stack of its own, and can be left and resumed.
#pragma once
#include <cstddef>
#include <functional>
#include <memory>

namespace sluice::executor {

/// Stays on the thread that made it.
class Fiber {
 public:
  /// The stack takes memory only where it is touched. `body` starts at the first resume().
  Fiber(std::size_t stack_bytes, std::function<void()> body);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  /// Unwinds a body that has not finished.
  ~Fiber();

  /// Runs the body until it yields (true) or ends (false). Rethrows what it throws.
  bool resume();
  /// Called by the body.
  void yield();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice::executor
