// A stage on an executor: its plan, its kernels, and the inputs that were brought here for it.
#pragma once
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "sluice/base/clock.hpp"
#include "sluice/executor/kernel.hpp"
#include "sluice/executor/plan.hpp"
#include "sluice/storage/frame_set.hpp"

namespace sluice::executor {

class GangSite;

class Stage {
 public:
  struct Input {
    storage::FrameSet frames;
    std::vector<PartitionId> partitions;  ///< those that are whole in `frames`, in order
  };

  explicit Stage(StagePlan plan);

  [[nodiscard]] const StagePlan& plan() const { return plan_; }

  /// Decodes the steps' arguments, if no task has yet. That runs users' code, so it may throw.
  void prepare();
  [[nodiscard]] const Kernel& kernel(std::uint32_t step) const { return *kernels_[step]; }

  /// The stack that computing `step` needs, with room for the user's own code.
  [[nodiscard]] std::size_t stack_bytes(std::uint32_t step) const;
  /// Whether the steps are so many that a thread's own stack might not hold them.
  [[nodiscard]] bool deep() const;

  /// Inputs are added before the first task is launched.
  void add_input(DatasetId dataset, Input input) { inputs_.emplace(dataset, std::move(input)); }
  /// Null unless that partition was brought here.
  [[nodiscard]] const storage::FrameSet* input(DatasetId dataset, PartitionId partition) const;

  void end();
  [[nodiscard]] const std::atomic<bool>& ended() const { return ended_; }
  [[nodiscard]] double seconds() const { return seconds_since(start_); }

  /// Of a barrier stage. It is set before the first task is launched.
  std::shared_ptr<GangSite> gang;
  /// Of the last task that ended on this rank.
  std::atomic<bool> cheap_to_save{true};

 private:
  const StagePlan plan_;
  const Clock::time_point start_ = Clock::now();
  std::vector<std::uint32_t> depths_;
  std::mutex preparing_;
  std::atomic<bool> prepared_{false};
  std::vector<std::unique_ptr<Kernel>> kernels_;
  std::map<DatasetId, Input> inputs_;
  std::atomic<bool> ended_{false};
};

}  // namespace sluice::executor
