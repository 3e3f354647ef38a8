// One attempt at one partition of a stage.
#pragma once
#include <algorithm>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "sluice/base/clock.hpp"
#include "sluice/base/error.hpp"
#include "sluice/executor/kernel.hpp"
#include "sluice/executor/protocol.hpp"
#include "sluice/executor/site.hpp"
#include "sluice/serial/stream.hpp"
#include "sluice/storage/workspace.hpp"

namespace sluice::executor {

class Stage;

/// Ends a task whose stage is over. Like InputMissing it is no std::exception, which users' code might catch.
struct Cancelled {};
/// The task was planned around a cached block that has been evicted since. The driver plans it again.
struct InputMissing {};

/// The task's result alone is over the limit on results.
struct ResultTooLarge {};

/// What one task has added to one accumulator.
class Contribution {
 public:
  virtual ~Contribution() = default;
  [[nodiscard]] virtual SharedBytes encoded() const = 0;
};

/// Whatever an attempt produces stays here, unseen by other tasks, until the attempt has succeeded.
class Task {
 public:
  Task(Site& site, Stage& stage, const TaskSpec& spec, unsigned slot);

  /// Never throws: the report says what happened.
  [[nodiscard]] TaskReport run();

  /// The task that the calling thread works for, as its slot or as a member of its OpenMP team. Null if none.
  [[nodiscard]] static Task* current();

  [[nodiscard]] Site& site() const { return site_; }
  [[nodiscard]] Stage& stage() const { return stage_; }
  [[nodiscard]] const TaskSpec& spec() const { return spec_; }
  [[nodiscard]] unsigned slot() const { return slot_; }
  [[nodiscard]] Metrics& metrics() { return metrics_; }
  [[nodiscard]] storage::Workspace& workspace() { return workspace_; }

  /// The step whose code is running.
  [[nodiscard]] Call& call() const { return *call_; }
  Call* exchange_call(Call* call) { return std::exchange(call_, call); }

  void check_cancelled() const {
    if (ended_.load(std::memory_order_relaxed)) throw Cancelled();
  }

  /// About the most bytes that a step should gather before passing them on.
  [[nodiscard]] std::size_t batch_bytes() const { return batch_bytes_; }
  /// Batches start with this many rows and double, so a task that wants only a few computes only a few.
  [[nodiscard]] std::size_t first_batch_rows() const { return first_batch_rows_; }
  void start_batches_at(std::size_t rows) { first_batch_rows_ = std::max<std::size_t>(rows, 1); }

  [[nodiscard]] const SharedBytes& slice(DatasetId dataset, PartitionId partition) const;

  /// Stores frames of the last step's map output.
  void write_map_output(std::span<const storage::Frame> frames);

  /// A block that this task or an earlier one on this rank has cached, or null.
  [[nodiscard]] std::shared_ptr<const storage::Block> cached(storage::BlockId id) const;
  void cache(storage::BlockId id, std::shared_ptr<const storage::Block> block, std::uint64_t bytes, bool droppable);

  /// Null until the task first adds to that accumulator. Hold lock_contributions() while using it.
  [[nodiscard]] std::unique_ptr<Contribution>& contribution(std::uint64_t accumulator);
  [[nodiscard]] std::unique_lock<std::mutex> lock_contributions();

 private:
  struct NewBlock {
    std::shared_ptr<const storage::Block> block;
    std::uint64_t bytes;
    bool droppable;
  };

  [[nodiscard]] TaskReport run_here();
  void compute(TaskReport& report);
  void restore();
  void save_if_worthwhile(TaskReport& report);
  void pass_on_map_output(const storage::FrameSet& frames);
  void publish_blocks();

  Site& site_;
  Stage& stage_;
  const TaskSpec& spec_;
  const unsigned slot_;
  const std::atomic<bool>& ended_;
  const Clock::time_point start_ = Clock::now();
  const bool may_save_;
  /// The stage's own store, unless the task may be saved: it must then find its frames again.
  std::shared_ptr<storage::FrameStore> map_output_;
  Metrics metrics_;
  storage::Workspace workspace_;
  Call* call_ = nullptr;
  std::size_t first_batch_rows_ = SIZE_MAX;
  std::size_t batch_bytes_;
  std::map<storage::BlockId, NewBlock> new_blocks_;
  std::mutex contributions_mutex_;
  std::vector<std::pair<std::uint64_t, std::unique_ptr<Contribution>>> contributions_;
};

}  // namespace sluice::executor
