#include "sluice/connect/python/worker_pool.hpp"

namespace sluice::connect::python {

class WorkerPool::IdleWorker final : public storage::Resident {
 public:
  IdleWorker(std::unique_ptr<Worker> worker, storage::MemoryBudget& budget)
      : Resident(budget), worker_(std::move(worker)) {}

  /// Null if it was evicted.
  std::unique_ptr<Worker> take() {
    const std::scoped_lock lock(mutex_);
    return std::move(worker_);
  }

 private:
  void evict() override { take(); }

  std::mutex mutex_;
  std::unique_ptr<Worker> worker_;
};

void WorkerPool::prepare(std::span<const SessionFile> files, storage::MemoryBudget* budget, WhileWaiting waiting) {
  if (!server_ || !server_->is_alive()) {
    idle_.clear();
    installed_.clear();
    server_charge_ = {};
    server_bytes_.reset();
    server_ = std::make_shared<ForkServer>();
  }
  server_->await_start(waiting);
  // Once it has forked, it shares its memory, which then counts for no worker.
  if (!server_bytes_) server_bytes_ = private_memory_of(server_->id()).value_or(0);
  if (budget != nullptr && server_charge_.bytes() == 0) server_charge_ = budget->store(*server_bytes_);
  for (const SessionFile& file : files) {
    if (installed_.contains(file.id)) continue;
    server_->install(file.name, file.content);
    installed_.insert(file.id);
  }
}

std::unique_ptr<Worker> WorkerPool::take(std::span<const SessionFile> files, storage::MemoryBudget* budget,
                                         WhileWaiting waiting) {
  const std::scoped_lock lock(mutex_);
  prepare(files, budget, waiting);
  while (budget != nullptr && !idle_.empty()) {
    std::unique_ptr<Worker> worker = idle_.back()->take();
    idle_.pop_back();
    if (worker && worker->is_ready() && worker->files == installed_.size()) return worker;
  }
  auto worker = std::make_unique<Worker>(server_, budget);
  worker->files = installed_.size();
  return worker;
}

void WorkerPool::give_back(std::unique_ptr<Worker> worker, storage::MemoryBudget& budget) {
  worker->rest();
  const auto idle = std::make_shared<IdleWorker>(std::move(worker), budget);
  idle->touch();
  const std::scoped_lock lock(mutex_);
  idle_.push_back(idle);
}

}  // namespace sluice::connect::python
