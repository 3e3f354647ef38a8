#include "sluice/executor/slots.hpp"

#include <omp.h>

#include "sluice/base/backoff.hpp"
#include "sluice/executor/broadcasts.hpp"
#include "sluice/executor/stage.hpp"
#include "sluice/executor/task.hpp"

namespace sluice::executor {
namespace {
constexpr std::chrono::milliseconds kLongestReportDelay{1};
}

Slots::Slots(Site& site, std::function<void(Report)> deliver)
    : site_(site), deliver_(std::move(deliver)), running_(site.options.slots), free_cores_(site.options.slots) {
  if (free_cores_ == 0) return;
  team_ = std::thread([this] {
    omp_set_dynamic(0);
    omp_set_max_active_levels(2);  // a task that asked for several cores starts a team of its own
#pragma omp parallel num_threads(site_.options.slots)
    serve(static_cast<unsigned>(omp_get_thread_num()));
  });
}

Slots::~Slots() {
  (void)stop({});
  if (team_.joinable()) team_.join();
}

void Slots::launch(const std::shared_ptr<Stage>& stage, std::vector<TaskSpec> tasks) {
  std::unique_lock lock(mutex_);
  for (TaskSpec& spec : tasks) queue_.push_back({stage, std::move(spec)});
  const bool wake = sleepers_ > 0;
  lock.unlock();
  ++launches_;
  if (wake) changed_.notify_all();
}

std::vector<std::uint32_t> Slots::recall(const Stage& stage, std::uint32_t count) {
  std::unique_lock lock(mutex_);
  std::vector<std::uint32_t> indices;
  for (auto at = queue_.end(); at != queue_.begin() && indices.size() < count;) {
    --at;
    if (at->stage.get() != &stage || !at->spec.movable) continue;
    indices.push_back(at->spec.index);
    at = queue_.erase(at);
  }
  // Reports may have been held back for the sake of the tasks just taken.
  if (!reports_.empty()) deliver_reports(lock);
  return indices;
}

std::vector<SurvivingTask> Slots::drop_queue() {
  std::unique_lock lock(mutex_);
  queue_.clear();
  std::vector<SurvivingTask> running;
  for (const auto& task : running_)
    if (task) running.push_back(*task);
  if (!reports_.empty()) deliver_reports(lock);
  return running;
}

void Slots::free_retracted_when_idle() {
  const std::scoped_lock lock(mutex_);
  retractions_ = true;
  free_retracted_if_idle();
}

void Slots::free_retracted_if_idle() {
  if (free_cores_ == site_.options.slots && std::exchange(retractions_, false)) broadcasts().free_retracted();
}

bool Slots::stop(Clock::duration patience) {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  ++launches_;
  changed_.notify_all();
  return changed_.wait_for(lock, patience, [this] { return free_cores_ == site_.options.slots; });
}

bool Slots::can_start() const { return !queue_.empty() && queue_.front().spec.cores <= free_cores_; }

void Slots::serve(unsigned slot) {
  std::unique_lock lock(mutex_);
  while (true) {
    if (!stopping_ && !can_start()) {
      const std::uint64_t seen = launches_;
      lock.unlock();
      Backoff().yield_until([&] { return launches_ != seen; });
      lock.lock();
      ++sleepers_;
      if (launches_ == seen) changed_.wait(lock, [this] { return stopping_ || can_start(); });
      --sleepers_;
      continue;
    }
    if (stopping_) return;

    Queued next = std::move(queue_.front());
    queue_.pop_front();
    free_cores_ -= next.spec.cores;
    running_[slot] = {site_.options.rank, next.stage->plan().id, next.spec.index, next.spec.attempt_id,
                      next.spec.cores};
    lock.unlock();
    TaskReport report = Task(site_, *next.stage, next.spec, slot).run();
    const bool is_member = next.stage->gang != nullptr;
    next = {};
    lock.lock();
    free_cores_ += report.cores;
    running_[slot].reset();
    free_retracted_if_idle();
    if (stopping_ || (sleepers_ > 0 && can_start())) changed_.notify_all();

    // Reports of quick tasks go in batches, early enough for the driver to refill the queue before it is empty.
    const bool urgent = report.saved || is_member ||
                        (report.outcome != TaskOutcome::succeeded && report.outcome != TaskOutcome::cancelled) ||
                        std::chrono::duration<double>(report.metrics.task_seconds) > kLongestReportDelay;
    reports_.push_back(std::move(report));
    if (urgent || reports_.size() >= queue_.size() || Clock::now() - last_delivery_ > kLongestReportDelay)
      deliver_reports(lock);
  }
}

void Slots::deliver_reports(std::unique_lock<std::mutex>& lock) {
  report::TasksEnded batch{std::exchange(reports_, {}), site_.cache.take_changes()};
  last_delivery_ = Clock::now();
  lock.unlock();
  deliver_(std::move(batch));
  lock.lock();
}

}  // namespace sluice::executor
