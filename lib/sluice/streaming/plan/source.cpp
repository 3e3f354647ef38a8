// The scan of a stream reads the batch's rows, and counts them.
#include <algorithm>

#include "sluice/streaming/plan/step.hpp"

namespace sluice::streaming {
namespace {

class SourceStep final : public Step {
 public:
  SourceStep(StepSite site, std::size_t source) : Step(std::move(site)), source_(source) {}

  [[nodiscard]] PlanPtr run(MicroBatch& batch) const override {
    if (!batch.inputs[source_]) return nullptr;
    const Probe& probe = batch.new_probe();
    // A stream that is scanned twice still had its rows once.
    batch.once_written.emplace_back(
        [&probe, &rows = batch.outcome.input_rows[source_]] { rows = std::max(rows, probe.rows()); });
    node::Scan scan = *plan()->as<node::Scan>();
    scan.table = probe.watch(batch.inputs[source_]);
    return sql::make_plan(std::move(scan));
  }

 private:
  std::size_t source_;
};

}  // namespace

StepPtr source_step(StepSite site, std::size_t source) { return std::make_unique<SourceStep>(std::move(site), source); }

}  // namespace sluice::streaming
