// A rank's task slots: an OpenMP team whose threads pull tasks from one queue.
#pragma once
#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "sluice/base/clock.hpp"
#include "sluice/executor/protocol.hpp"
#include "sluice/executor/site.hpp"

namespace sluice::executor {

class Stage;

/// Thread-safe.
class Slots {
 public:
  /// `deliver` is called from the slots, with no lock held.
  Slots(Site& site, std::function<void(Report)> deliver);
  Slots(const Slots&) = delete;
  Slots& operator=(const Slots&) = delete;
  /// Waits for the tasks that are running.
  ~Slots();

  void launch(const std::shared_ptr<Stage>& stage, std::vector<TaskSpec> tasks);
  /// Takes up to `count` of the stage's movable tasks off the end of the queue.
  [[nodiscard]] std::vector<std::uint32_t> recall(const Stage& stage, std::uint32_t count);

  /// Empties the queue, delivers the reports that were held back, and returns the tasks that are running.
  [[nodiscard]] std::vector<SurvivingTask> drop_queue();

  /// Frees retracted broadcast values, now if no task is running and otherwise when none is.
  void free_retracted_when_idle();

  /// Starts no more tasks, and waits a while for those that are running. False if some still are.
  [[nodiscard]] bool stop(Clock::duration patience);

 private:
  struct Queued {
    std::shared_ptr<Stage> stage;
    TaskSpec spec;
  };

  void serve(unsigned slot);
  [[nodiscard]] bool can_start() const;
  void free_retracted_if_idle();
  void deliver_reports(std::unique_lock<std::mutex>& lock);

  Site& site_;
  std::function<void(Report)> deliver_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Queued> queue_;
  std::vector<std::optional<SurvivingTask>> running_;  // by slot
  std::atomic<std::uint64_t> launches_{0};
  unsigned free_cores_;
  unsigned sleepers_ = 0;
  bool stopping_ = false;
  bool retractions_ = false;
  std::vector<TaskReport> reports_;
  Clock::time_point last_delivery_;
  std::thread team_;
};

}  // namespace sluice::executor
