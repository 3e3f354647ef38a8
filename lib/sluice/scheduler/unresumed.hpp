// Work that a later run does not do again in the same order, such as a stream's.
#pragma once
#include <utility>

namespace sluice::scheduler {

/// While it lives, the calling thread's files are no inputs of the run's checkpoints, no saved task stands in for one
/// of its tasks, and none of its outputs is taken to have been written already.
class Unresumed {
 public:
  Unresumed() : outer_(std::exchange(applies_, true)) {}
  Unresumed(const Unresumed&) = delete;
  Unresumed& operator=(const Unresumed&) = delete;
  ~Unresumed() { applies_ = outer_; }

  [[nodiscard]] static bool applies() { return applies_; }

 private:
  static inline thread_local bool applies_ = false;
  bool outer_;
};

}  // namespace sluice::scheduler
