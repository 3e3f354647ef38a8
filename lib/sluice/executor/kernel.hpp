// The code of a step, and how it is called.
#pragma once
#include <exception>
#include <memory>
#include <optional>
#include <span>

#include "sluice/base/function_ref.hpp"
#include "sluice/base/random.hpp"
#include "sluice/executor/plan.hpp"

namespace sluice::executor {

class Task;

/// Takes a batch of `count` rows, of a type that both sides know. They are valid during the call only.
using RawSink = FunctionRef<void(const void* rows, std::size_t count)>;

/// One step computing one partition, within a task.
class Call {
 public:
  Call(Task& task, std::uint32_t step, PartitionId partition);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() = default;

  [[nodiscard]] Task& task() const { return task_; }
  [[nodiscard]] const Step& step() const { return step_; }
  [[nodiscard]] PartitionId partition() const { return partition_; }

  /// Depends only on the dataset and the partition.
  [[nodiscard]] Random& random();

  [[nodiscard]] const Step& input_step(std::size_t input) const;
  /// Streams a partition of one of the step's inputs to `sink`.
  void read_raw(std::size_t input, PartitionId partition, RawSink sink);
  /// The stack that read_raw() needs for that input.
  [[nodiscard]] std::size_t stack_bytes(std::size_t input) const;

  /// Runs the step's kernel.
  void run(RawSink sink);

  /// Makes the exception being handled stick to this call. It came from another step and is about to pass through
  /// the user's code, which may catch it while guarding something else; rows would then be lost in silence.
  void hold_current_exception() { failure_ = std::current_exception(); }
  void rethrow_held_exception() const {
    if (failure_) [[unlikely]]
      std::rethrow_exception(failure_);
  }

 private:
  Task& task_;
  const Step& step_;
  const std::uint32_t index_;
  const PartitionId partition_;
  std::optional<Random> random_;
  std::exception_ptr failure_;
};

/// Made once for each stage on each rank, and shared by its tasks.
class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual void compute(Call& call, RawSink sink) const = 0;
};

/// The function that a step's recipe names.
using KernelFactory = std::unique_ptr<Kernel>(const Step&);

}  // namespace sluice::executor
