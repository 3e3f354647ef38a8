// A stage as the driver sends it: a list of steps, each of which computes partitions from those of earlier steps.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sluice/base/buffer.hpp"
#include "sluice/base/function_ref.hpp"
#include "sluice/base/ids.hpp"
#include "sluice/executor/gang_plan.hpp"
#include "sluice/serial/registry.hpp"
#include "sluice/storage/frame.hpp"
#include "sluice/storage/level.hpp"

namespace sluice::executor {

/// A registered function and its encoded arguments.
struct Recipe {
  serial::FunctionId function = serial::kNoFunction;
  SharedBytes arguments;

  friend bool operator==(const Recipe&, const Recipe&) = default;
};

/// Which partitions of its inputs a step's partition is made from.
enum class Layout : std::uint8_t {
  aligned,       ///< the same partition of each
  concatenated,  ///< the inputs' partitions one after another
  coalesced,     ///< a run of the one input's partitions
  crossed,       ///< every pair of partitions of the two inputs
  fitted,        ///< a run of the one input's partitions for each member of a gang
  listed,        ///< a run of the step's `sources`
};

struct SourcePartition {
  std::uint32_t input;
  PartitionId partition;
};

struct StepInput {
  std::uint32_t step;
  PartitionId partitions;
  PartitionId first;  ///< when concatenated, where this input's partitions start
};

struct Step {
  /// Names the step's slices, cached blocks, shuffled input or map output.
  DatasetId dataset = 0;
  Recipe recipe;
  /// What the dataset's survey found, if it has one.
  SharedBytes survey;
  PartitionId partitions = 0;
  storage::BucketId lanes = 1;
  Layout layout = Layout::aligned;
  std::vector<StepInput> inputs;
  std::vector<PartitionId> cuts;  ///< when fitted or listed, where each run starts, and the last one's end
  std::vector<SourcePartition> sources;
  /// That many of the last inputs are outside the layout: they are shuffles, brought whole to every rank.
  std::uint32_t shared_inputs = 0;
  Storage storage = Storage::none;
  std::uint64_t seed = 0;
  /// Names the step's blocks from run to run, if there is a checkpoint folder.
  std::uint64_t digest = 0;
  /// The step pulls its input on a fiber, so the steps before it do not use its stack.
  bool pulls = false;
};

/// Where finished tasks are saved, and the seconds after which a stage saves them whatever that costs.
struct Saving {
  std::string folder;
  double long_stage = 0;
};

struct StagePlan {
  StageId id = 0;
  /// Inputs come before their readers. Tasks run the last step, whose rows, if any, are their results.
  std::vector<Step> steps;
  /// The step whose rows count as the stage's.
  std::uint32_t subject = 0;
  /// The step whose time counts as Metrics::repeat_seconds.
  std::optional<std::uint32_t> repeated;
  unsigned cores = 1;
  std::optional<Saving> saving;
  /// Makes starting the stage collective.
  std::optional<GangPlan> gang;
};

/// Calls visit(input, partition) for each input partition that `partition` of `step` is made from, in order.
void for_each_source(const Step& step, PartitionId partition, FunctionRef<void(std::size_t, PartitionId)> visit);

}  // namespace sluice::executor
