// One session's Python processes on one rank.
#pragma once
#include <set>

#include "sluice/connect/python/worker.hpp"

namespace sluice::connect::python {

/// An artifact that workers can use, as "pyfiles/model.py". Its id is another if its content is.
struct SessionFile {
  std::uint64_t id = 0;
  std::string_view name;
  std::string_view content;
};

/// It starts nothing before a worker is wanted. Thread-safe.
class WorkerPool {
 public:
  /// The one that was used last, or a new one. It has these files, and perhaps later ones.
  [[nodiscard]] std::unique_ptr<Worker> take(std::span<const SessionFile> files, storage::MemoryBudget* budget,
                                             WhileWaiting waiting);
  /// For one that has finished its job. It waits for the next, unless `budget` needs its memory first.
  void give_back(std::unique_ptr<Worker> worker, storage::MemoryBudget& budget);

 private:
  class IdleWorker;

  void prepare(std::span<const SessionFile> files, storage::MemoryBudget* budget, WhileWaiting waiting);

  std::mutex mutex_;
  std::shared_ptr<ForkServer> server_;
  std::optional<std::size_t> server_bytes_;
  storage::Charge server_charge_;
  std::set<std::uint64_t> installed_;
  std::vector<std::shared_ptr<IdleWorker>> idle_;
};

}  // namespace sluice::connect::python
