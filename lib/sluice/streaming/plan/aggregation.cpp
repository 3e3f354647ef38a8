// Aggregation, by tumbling and sliding windows too. A group may have a state in each segment, and those are merged
// only when its result is wanted.
#include <fmt/format.h>

#include "sluice/streaming/plan/group_states.hpp"

namespace sluice::streaming {
namespace {

class AggregationStep final : public Step {
 public:
  explicit AggregationStep(StepSite site) : Step(std::move(site)), groups_(*this) {}

  [[nodiscard]] std::string signature() const override {
    return fmt::format("{}aggregation {}", evicts() ? "" : "complete ", groups_.signature());
  }
  [[nodiscard]] bool revises() const override { return mode() != OutputMode::append; }
  [[nodiscard]] bool evicts() const override { return mode() != OutputMode::complete; }

  [[nodiscard]] PlanPtr run(MicroBatch& batch) const override {
    PlanPtr rows = input().run(batch);
    // With no keys there is a group even of no rows.
    if (!rows && groups_.keys().empty()) rows = plans::no_rows(plan()->inputs[0]->output);
    PlanPtr added = groups_.states_of(rows);
    if (evicts()) added = batch.without_late_rows(added, groups_.layout().moment, watermark(batch.last_watermark));

    Segments state(batch, groups_.layout(), evicts() ? watermark(batch.watermark) : kDawn);
    state.add(added, [this](const PlanPtr& states) { return groups_.merged(states); });
    const bool is_spread = state.size() > 1;
    PlanPtr output = mode() == OutputMode::update ? updated(state) : state.read();
    OperatorProgress& progress = batch.outcome.operators.emplace_back("stateStoreSave");
    const PlanPtr closed = state.evict(progress);
    if (mode() == OutputMode::append) output = closed;
    if (!is_spread || !output) return groups_.results_of(output);
    PlanPtr results = groups_.results_of(groups_.merged(gathered_if_small(output)));
    if (mode() != OutputMode::complete) return results;
    // Here all the groups are merged anyway, so progress can count each once.
    const Kept all = batch.keep(results, "aggregation");
    progress.rows = all.rows;
    return all.plan;
  }

 private:
  /// All the states of the groups that the batch added to.
  [[nodiscard]] PlanPtr updated(const Segments& state) const {
    const PlanPtr added = state.new_rows();
    const PlanPtr earlier = state.read_earlier(state.new_moments());
    return united(groups_.layout().columns, {match_keys(sql::JoinType::semi, earlier, groups_.keys(), added), added});
  }

  GroupStates groups_;
};

}  // namespace

StepPtr aggregation_step(StepSite site) { return std::make_unique<AggregationStep>(std::move(site)); }

}  // namespace sluice::streaming
