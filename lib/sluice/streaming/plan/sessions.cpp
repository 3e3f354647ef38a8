// Aggregation by session windows. A new row may extend or join any open sessions, so they are kept in one segment.
#include "sluice/sql/types/error.hpp"
#include "sluice/streaming/plan/group_states.hpp"

namespace sluice::streaming {
namespace {

class SessionsStep final : public Step {
 public:
  SessionsStep(StepSite site, std::size_t session_key) : Step(std::move(site)), groups_(*this), key_(session_key) {
    if (mode() == OutputMode::update)
      sql::fail("STREAMING_OUTPUT_MODE.UNSUPPORTED_OPERATION",
                "a session's bounds change as it grows, so it cannot be updated; use append or complete mode");
    if (groups_.layout().moment && !event_times().contains(groups_.keys()[key_].id))
      refuse_in_stream("grouping by an event time and by a session of another time",
                       "make the session of the event time");
  }

  [[nodiscard]] std::string signature() const override {
    return std::string(evicts() ? "" : "complete ") + "sessions " + groups_.signature();
  }
  [[nodiscard]] bool revises() const override { return mode() != OutputMode::append; }
  [[nodiscard]] bool evicts() const override { return mode() == OutputMode::append; }

  [[nodiscard]] PlanPtr run(MicroBatch& batch) const override {
    const PlanPtr rows = groups_.states_of(input().run(batch), key_);
    const PlanPtr added = batch.without_late_rows(rows, groups_.layout().moment, watermark(batch.last_watermark));
    Segments state(batch, groups_.layout(), evicts() ? watermark(batch.watermark) : kDawn);
    state.add(added, [this](const PlanPtr& states) { return groups_.merged(states, key_); }, Segments::Absorb::all);
    const PlanPtr all = state.read();
    const PlanPtr closed = state.evict(batch.outcome.operators.emplace_back("sessionWindowStateStoreSaveExec"));
    return groups_.results_of(evicts() ? closed : all);
  }

 private:
  GroupStates groups_;
  std::size_t key_;
};

}  // namespace

StepPtr sessions_step(StepSite site, std::size_t session_key) {
  return std::make_unique<SessionsStep>(std::move(site), session_key);
}

}  // namespace sluice::streaming
