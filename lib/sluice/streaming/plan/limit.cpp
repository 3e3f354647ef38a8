// The first rows of a stream. Its mark is how many it has passed on.
#include <algorithm>

#include "sluice/streaming/plan/step.hpp"

namespace sluice::streaming {
namespace {

class LimitStep final : public Step {
 public:
  explicit LimitStep(StepSite site) : Step(std::move(site)), node_(*plan()->as<node::Limit>()) {
    if (mode() == OutputMode::update) refuse_in_stream("a limit in update mode", "use append or complete mode");
    if (node_.offset > 0) refuse_in_stream("an offset", "its rows are in no order");
  }

  [[nodiscard]] std::string signature() const override { return "limit"; }

  [[nodiscard]] PlanPtr run(MicroBatch& batch) const override {
    // All rows are read, so that the watermark does not depend on where a task stopped.
    const Kept offered = batch.keep(input().run(batch), "limit");
    const auto passed = static_cast<std::uint64_t>(batch.mark(name()));
    const std::uint64_t taken = std::min(offered.rows, *node_.count - std::min(passed, *node_.count));
    batch.marks[name()] = static_cast<std::int64_t>(passed + taken);
    batch.outcome.operators.push_back({.name = "globalLimit", .rows = 1, .updated_rows = 1});
    if (taken == 0) return nullptr;
    return taken == offered.rows ? offered.plan : sql::make_plan(node::Limit{taken}, {offered.plan});
  }

 private:
  const node::Limit& node_;
};

}  // namespace

StepPtr limit_step(StepSite site) { return std::make_unique<LimitStep>(std::move(site)); }

}  // namespace sluice::streaming
