// The totals of the accumulators, on the driver.
#pragma once
#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "sluice/base/function_ref.hpp"
#include "sluice/executor/protocol.hpp"

namespace sluice::scheduler {

class Total {
 public:
  virtual ~Total() = default;
  virtual void merge(const SharedBytes& update) = 0;
};

/// Thread-safe.
class Accumulators {
 public:
  [[nodiscard]] std::uint64_t add(std::unique_ptr<Total> total);
  /// Calls `use` while no update is being merged. Throws UsageError if the accumulator is not this process's.
  void access(std::uint64_t id, FunctionRef<void(Total&)> use);
  /// Ignores an update, saved by an earlier run, to an accumulator that this run has not made.
  void merge(const executor::AccumulatorUpdate& update);
  [[nodiscard]] std::uint64_t last_id();
  /// Later accumulators get greater ids than that.
  void skip_to(std::uint64_t id);
  void clear();

 private:
  std::mutex mutex_;
  std::unordered_map<std::uint64_t, std::unique_ptr<Total>> totals_;
  std::uint64_t last_id_ = 0;
};

/// An Accumulator is a plain id, so its total has to be found from anywhere in the process.
[[nodiscard]] Accumulators& accumulators();

}  // namespace sluice::scheduler
