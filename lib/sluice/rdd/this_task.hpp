// What a task can ask about itself.
#pragma once
#include "sluice/executor/stage.hpp"
#include "sluice/executor/task.hpp"

namespace sluice {

class TaskContext {
 public:
  explicit TaskContext(executor::Task& task) : task_(task) {}

  /// Of the dataset whose function is asking.
  [[nodiscard]] std::size_t partition() const { return task_.call().partition(); }
  [[nodiscard]] std::size_t num_partitions() const { return task_.call().step().partitions; }
  /// From 0.
  [[nodiscard]] unsigned attempt() const { return task_.spec().attempt; }
  [[nodiscard]] std::size_t stage() const { return task_.stage().plan().id; }
  [[nodiscard]] int rank() const { return task_.site().options.rank; }
  [[nodiscard]] unsigned cores() const { return task_.spec().cores; }

  /// A stream for this dataset and partition, which is the same each time the partition is computed, on any rank.
  /// Use it from one thread at a time.
  [[nodiscard]] Random& random() const { return task_.call().random(); }

 private:
  executor::Task& task_;
};

[[nodiscard]] inline TaskContext this_task() {
  executor::Task* const task = executor::Task::current();
  if (task == nullptr) throw UsageError("this_task() was called outside a task");
  return TaskContext(*task);
}

}  // namespace sluice
