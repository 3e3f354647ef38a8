// Cuts one stage out of the lineage.
#pragma once
#include <string>
#include <vector>

#include "sluice/scheduler/lineage.hpp"

namespace sluice::scheduler {

/// Stands for all partitions of a shuffle that every rank gets.
inline constexpr PartitionId kEveryPartition = ~PartitionId{0};

/// A partition that a task reads and does not compute.
struct Need {
  Dataset* dataset;
  PartitionId partition;
  bool cached;  ///< otherwise shuffled
};

struct TaskInputs {
  std::vector<Need> needs;
  int home = kNoRank;                   ///< if only one rank can run the task
  std::vector<executor::Slice> slices;  ///< in order of dataset and partition
};

/// The next stage then computes the cached blocks among these instead of counting on them.
void forget_cached(std::span<const Need> needs);

/// The datasets whose shuffles these tasks read, and which are not sealed.
[[nodiscard]] std::vector<Dataset*> unshuffled_in(std::span<const TaskInputs> tasks);

/// The walk back from the last dataset stops at shuffles and at wholly cached datasets, so its cost does not depend on
/// what lies behind those. It does not recurse.
class StagePlanner {
 public:
  explicit StagePlanner(Dataset& last);

  /// The datasets of the stage whose surveys have not been made. The plan is of no use until there are none.
  [[nodiscard]] const std::vector<Dataset*>& unsurveyed() const { return unsurveyed_; }
  [[nodiscard]] bool fills_cache() const { return fills_cache_; }
  /// That the stage reads or fills.
  [[nodiscard]] const std::vector<Dataset*>& persisted() const { return persisted_; }
  /// A fingerprint of all shuffled and surveyed data behind the stage, which does not depend on what is cached.
  [[nodiscard]] std::uint64_t basis() const { return origins_.back().basis; }
  [[nodiscard]] bool reads_valuable() const;
  /// The operation that makes the stage's rows, and what is done with them, and on which line of the program.
  [[nodiscard]] std::string name() const;

  [[nodiscard]] TaskInputs inputs_of(PartitionId partition);
  [[nodiscard]] const executor::StagePlan& plan() const { return plan_; }
  [[nodiscard]] Dataset& dataset_of(std::size_t step) const { return *origins_[step].dataset; }

 private:
  struct Origin {
    Dataset* dataset;
    bool has_inputs;  ///< it, or a step before it, reads a slice, a shuffle or a cache
    std::uint64_t basis;
  };

  std::uint32_t add_step(Dataset& dataset, executor::Step step, std::uint64_t basis);
  std::uint32_t add_steps(Dataset& dataset, std::vector<executor::StepInput> inputs);

  executor::StagePlan plan_;
  std::vector<Origin> origins_;  // one for each step
  std::vector<Dataset*> unsurveyed_;
  std::vector<Dataset*> persisted_;
  bool fills_cache_ = false;
  std::vector<std::pair<std::uint32_t, PartitionId>> walk_;
};

}  // namespace sluice::scheduler
