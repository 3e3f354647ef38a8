#include "sluice/scheduler/driver.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sluice/base/backoff.hpp"
#include "sluice/base/error.hpp"
#include "sluice/base/log.hpp"
#include "sluice/executor/task.hpp"
#include "sluice/scheduler/accumulators.hpp"
#include "sluice/scheduler/unresumed.hpp"

namespace sluice::scheduler {
namespace {

namespace command = executor::command;

[[noreturn]] void refuse_after_end() { throw UsageError("a dataset was used after sluice::run had returned"); }

constexpr std::chrono::milliseconds kSpeculationInterval{20};

thread_local Updates* recorded_here = nullptr;

}  // namespace

UpdateRecorder::UpdateRecorder(Updates& updates) { recorded_here = &updates; }
UpdateRecorder::~UpdateRecorder() { recorded_here = nullptr; }

void replay(const Updates& updates) {
  for (const auto& update : updates) accumulators().merge(update);
}

std::shared_ptr<Driver> driver_of(const Dataset& dataset) {
  if (executor::Task::current() != nullptr)
    throw UsageError("datasets can be used only by the driver, not inside a task");
  auto driver = dataset.driver.lock();
  if (!driver) refuse_after_end();
  return driver;
}

Driver::Driver(executor::Cluster& cluster, SchedulerOptions options)
    : cluster_(cluster),
      run_(options.run),
      catalog_(cluster, options.journal),
      scheduler_(cluster, catalog_, connected(std::move(options))) {}

SchedulerOptions Driver::connected(SchedulerOptions options) {
  options.emit = [this](const Event& event) noexcept {
    for (const EventListener& listener : listeners_) listener(event);
  };
  options.accumulate = [this](const executor::AccumulatorUpdate& update) {
    accumulators().merge(update);
    if (recorded_ != nullptr) recorded_->push_back(update);
  };
  return options;
}

Driver::Lock Driver::lock_running() {
  Lock lock(mutex_);
  changed_.wait(lock, [this] { return !stop_ || !stop_->early; });  // after a signal, the process is about to end
  if (stop_) refuse_after_end();
  return lock;
}

DatasetPtr Driver::adopt(DatasetSpec spec) {
  if (run_ != nullptr && !Unresumed::applies()) run_->add_inputs(spec.files);
  auto dataset = std::make_shared<Dataset>(std::move(spec));
  const Lock lock = lock_running();
  catalog_.add(*dataset);
  dataset->driver = weak_from_this();
  return dataset;
}

void Driver::forget(Dataset& dataset) {
  const Lock lock(mutex_);
  if (stop_) return;
  scheduler_.announce_release(dataset);
  catalog_.remove(dataset);
}

bool Driver::rebase(Dataset& dataset, DatasetSpec& spec, bool other_rows) {
  Lock lock = lock_running();
  changed_.wait(lock, [this] { return !job_running_; });
  if (!catalog_.rebase(dataset, spec)) return false;
  if (other_rows) catalog_.discard_descendants(dataset);
  return true;
}

void Driver::with_catalog(FunctionRef<void(Catalog&)> use) {
  const Lock lock = lock_running();
  use(catalog_);
}

std::vector<SharedBytes> Driver::run(Dataset& action, std::vector<PartitionId> partitions) {
  Lock lock = lock_running();
  return run(lock, action.name, [&] { return Goal(action, std::move(partitions)); });
}

std::vector<storage::RowTotals> Driver::shuffled_totals(Dataset& reader) {
  Lock lock = lock_running();
  while (reader.shuffle->sizes.empty()) (void)run(lock, reader.name, [&] { return Goal::for_shuffle(reader); });
  std::vector<storage::RowTotals> totals;
  totals.reserve(reader.partitions);
  for (const auto& size : reader.shuffle->sizes) totals.push_back(size.totals);
  return totals;
}

std::vector<std::uint64_t> Driver::shuffled_rows(Dataset& reader) {
  std::vector<std::uint64_t> rows;
  rows.reserve(reader.partitions);
  for (const storage::RowTotals& totals : shuffled_totals(reader)) rows.push_back(totals.rows);
  return rows;
}

std::vector<SharedBytes> Driver::run(Lock& lock, const std::string& name, FunctionRef<Goal()> goal) {
  const JobLabels& labels = labels_of_this_thread();
  Request request{{}, name, labels.group};
  requests_.push_back(request);
  changed_.wait(lock, [&] { return !job_running_ || request.cancelled; });
  if (request.cancelled) throw request.cancellation();
  request.running = true;
  job_finished_ = false;
  recorded_ = recorded_here;
  scheduler_.submit(name, goal(), labels);
  job_running_ = true;
  wake_if_finished();

  lock.unlock();
  Backoff().yield_until([this] { return job_finished_.load(); });
  lock.lock();
  const auto finished = [this] { return scheduler_.finished(); };
  while (scheduler_.options().speculates && !changed_.wait_for(lock, kSpeculationInterval, finished))
    if (!stop_) scheduler_.speculate(Clock::now());
  changed_.wait(lock, finished);
  JobOutcome outcome = scheduler_.take_outcome();
  job_running_ = false;
  changed_.notify_all();
  if (outcome.error) std::rethrow_exception(outcome.error);
  return std::move(outcome.results);
}

JobCancelled Driver::Request::cancellation() const {
  return JobCancelled(fmt::format("{} was cancelled{}", name, group.empty() ? "" : " with its group, " + group));
}

JobLabels& Driver::labels_of_this_thread() {
  thread_local std::weak_ptr<Driver> owner;  // a thread may outlive one sluice::run and take part in the next
  thread_local JobLabels labels;
  if (owner.lock().get() != this) {
    owner = weak_from_this();
    labels = {};
  }
  return labels;
}

void Driver::cancel(const std::optional<std::string>& group) {
  const Lock lock = lock_running();
  for (Request& request : requests_) {
    if (group && request.group != *group) continue;
    request.cancelled = true;
    if (request.running) scheduler_.cancel(request.cancellation());
  }
  wake_if_finished();
  changed_.notify_all();
}

void Driver::wake_if_finished() {
  if (scheduler_.finished() && !job_finished_.exchange(true)) changed_.notify_all();
}

void Driver::persist(Dataset& dataset, Storage level, serial::FunctionId kernel) {
  Lock lock = lock_running();
  changed_.wait(lock, [this] { return !job_running_; });  // another thread's job may be planned around the cache
  if (dataset.cache && (dataset.cache->fixed || dataset.cache->level == level)) return;
  scheduler_.announce_release(dataset);
  catalog_.persist(dataset, level, kernel);
  if (dataset.provenance.line.file == nullptr) dataset.provenance.line = CallScope::current();
}

void Driver::publish(std::uint64_t broadcast, const SharedBytes& value) {
  Lock lock = lock_running();
  unconfirmed_broadcasts_.emplace(broadcast, value);
  cluster_.send_all(command::Publish{broadcast, value});
  changed_.wait(lock, [&] { return !unconfirmed_broadcasts_.contains(broadcast); });
}

void Driver::retract(std::uint64_t broadcast) {
  const Lock lock = lock_running();
  cluster_.send_all(command::Retract{broadcast});
}

void Driver::listen(EventListener listener) {
  const Lock lock(mutex_);
  listeners_.push_back(std::move(listener));
}

void Driver::announce(decltype(Event::detail) news) {
  const Lock lock(mutex_);
  options().emit({seconds_since(start()), std::move(news)});
}

void Driver::exclusively(FunctionRef<void()> use) {
  const Lock lock(mutex_);
  use();
}

std::vector<unsigned> Driver::slots() {
  const Lock lock(mutex_);
  return {scheduler_.slots().begin(), scheduler_.slots().end()};
}

void Driver::stop(int status) {
  const Lock lock(mutex_);
  if (!stop_) cluster_.send_all(stop_.emplace(command::Stop{status, false}));
}

void Driver::receive(int rank, executor::Report report) {
  const Lock lock(mutex_);
  // A gang that was asked to stop saves first, and its state may come after another rank's request.
  if (stop_ && !std::holds_alternative<executor::report::GangSaid>(report)) return;
  if (const auto* wanted = std::get_if<executor::report::StopWanted>(&report))
    return cluster_.send_all(stop_.emplace(command::Stop{wanted->status, true}));
  if (const auto* published = std::get_if<executor::report::Published>(&report)) {
    unconfirmed_broadcasts_.erase(published->broadcast);
    changed_.notify_all();
    return;
  }
  scheduler_.receive(rank, std::move(report));
  wake_if_finished();
}

void Driver::recover(std::span<const int> lost, std::span<const executor::SurvivingTask> running,
                     FunctionRef<void()> resume) {
  const Lock lock(mutex_);
  resume();
  if (stop_) return cluster_.send_all(*stop_);
  if (!lost.empty())
    notify(fmt::format("lost rank{} {}; the others carry on, and compute again what was lost",
                       lost.size() > 1 ? "s" : "", fmt::join(lost, ", ")));
  for (const auto& [broadcast, value] : unconfirmed_broadcasts_) cluster_.send_all(command::Publish{broadcast, value});
  scheduler_.recover(lost, running);
  wake_if_finished();
}

}  // namespace sluice::scheduler
