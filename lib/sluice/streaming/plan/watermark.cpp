// Follows the latest event time. Its mark is that time less the delay, in whole milliseconds as Spark has it.
#include <fmt/format.h>

#include <algorithm>

#include "sluice/sql/functions/time_windows.hpp"
#include "sluice/sql/types/error.hpp"
#include "sluice/streaming/plan/step.hpp"

namespace sluice::streaming {
namespace {

class WatermarkStep final : public Step {
 public:
  explicit WatermarkStep(StepSite site) : Step(std::move(site)), node_(*plan()->as<node::Watermark>()) {
    if (input_watermark(0))
      refuse_in_stream(fmt::format("a second watermark, on `{}`,", node_.time->name),
                       "give each source one, before anything that keeps state");
  }

  [[nodiscard]] std::optional<std::int64_t> output_watermark(std::int64_t global) const override { return global; }

  [[nodiscard]] PlanPtr run(MicroBatch& batch) const override {
    const PlanPtr rows = input().run(batch);
    if (!rows) return nullptr;
    const Probe& probe = batch.new_probe();
    batch.once_written.emplace_back([this, &batch, &probe] { advance(batch, probe.extent(0)); });
    return probe.watch(rows, {node_.time->type.is_timestamp() ? node_.time : sql::window_end(node_.time)});
  }

 private:
  void advance(MicroBatch& batch, const Extent& times) const {
    if (times.count == 0) return;
    BatchOutcome& outcome = batch.outcome;
    outcome.earliest_event = std::min(outcome.earliest_event.value_or(kNever), times.least);
    outcome.latest_event = std::max(outcome.latest_event.value_or(kDawn), times.greatest);
    constexpr std::int64_t kMillisecond = 1000;
    const std::int64_t milliseconds = times.greatest / kMillisecond - node_.delay / kMillisecond;
    if (milliseconds > 0) batch.marks[name()] = std::max(batch.mark(name()), milliseconds * kMillisecond);
  }

  const node::Watermark& node_;
};

}  // namespace

StepPtr watermark_step(StepSite site) { return std::make_unique<WatermarkStep>(std::move(site)); }

}  // namespace sluice::streaming
