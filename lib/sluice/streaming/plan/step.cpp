#include "sluice/streaming/plan/step.hpp"

#include <algorithm>

namespace sluice::streaming {

Step::Step(StepSite site) : site_(std::move(site)) {
  EventTimes below;
  for (const StepPtr& input : inputs())
    if (input) below.insert(input->event_times().begin(), input->event_times().end());
  event_times_ = event_times_of(*plan(), below);
}

bool Step::revises() const {
  return std::ranges::any_of(inputs(), [](const StepPtr& input) { return input && input->revises(); });
}

std::optional<std::int64_t> Step::input_watermark(std::int64_t global) const {
  std::optional<std::int64_t> least;
  for (const StepPtr& input : inputs())
    if (const std::optional<std::int64_t> own = input ? input->output_watermark(global) : std::nullopt)
      least = std::min(least.value_or(kNever), *own);
  return least;
}

std::int64_t Step::watermark(std::int64_t global) const {
  return std::max<std::int64_t>(input_watermark(global).value_or(0), 0);
}

void for_each_step(const Step& root, FunctionRef<void(const Step&)> visit) {
  visit(root);
  for (const StepPtr& input : root.inputs())
    if (input) for_each_step(*input, visit);
}

}  // namespace sluice::streaming
