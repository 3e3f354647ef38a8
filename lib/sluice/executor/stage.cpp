#include "sluice/executor/stage.hpp"

#include <algorithm>

#include "sluice/executor/gang_site.hpp"

namespace sluice::executor {
namespace {

constexpr std::size_t kUserStack = 8 * kMiB;  // what a thread usually has
constexpr std::size_t kStackPerStep = 16 * kKiB;
constexpr std::uint32_t kShallow = 32;

}  // namespace

Stage::Stage(StagePlan plan) : plan_(std::move(plan)) {
  depths_.reserve(plan_.steps.size());
  for (const Step& step : plan_.steps) {
    std::uint32_t below = 0;
    if (!step.pulls)
      for (const StepInput& input : step.inputs) below = std::max(below, depths_[input.step]);
    depths_.push_back(below + 1);
  }
}

void Stage::end() {
  ended_ = true;
  if (gang) gang->break_up();
}

void Stage::prepare() {
  if (prepared_) return;
  const std::scoped_lock lock(preparing_);
  while (kernels_.size() < plan_.steps.size()) {
    const Step& step = plan_.steps[kernels_.size()];
    kernels_.push_back(serial::function_with_id<KernelFactory>(step.recipe.function)(step));
  }
  prepared_ = true;
}

std::size_t Stage::stack_bytes(std::uint32_t step) const { return kUserStack + depths_[step] * kStackPerStep; }

bool Stage::deep() const { return depths_.back() > kShallow; }

const storage::FrameSet* Stage::input(DatasetId dataset, PartitionId partition) const {
  const auto found = inputs_.find(dataset);
  if (found == inputs_.end() || !std::ranges::binary_search(found->second.partitions, partition)) return nullptr;
  return &found->second.frames;
}

}  // namespace sluice::executor
