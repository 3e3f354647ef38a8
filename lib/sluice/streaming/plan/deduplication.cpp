// dropDuplicates() and distinct(). The state is the keys that have been seen, and a row passes if its key is new.
#include <fmt/format.h>

#include "sluice/sql/functions/time_windows.hpp"
#include "sluice/streaming/plan/segments.hpp"
#include "sluice/streaming/plan/step.hpp"

namespace sluice::streaming {
namespace {

class DeduplicationStep final : public Step {
 public:
  explicit DeduplicationStep(StepSite site)
      : Step(std::move(site)),
        firsts_(*plan()->as<node::Aggregate>()),
        is_within_watermark_(firsts_.purpose == node::Aggregate::Purpose::deduplication_within_watermark),
        arrival_(only_moment(plan()->inputs[0]->output, input().event_times(), "a deduplication")),
        layout_{name(), {}} {
    if (is_within_watermark_) separate_event_time();
    for (const sql::NamedExpr& key : firsts_.keys) keys_.push_back(key.attribute);
    layout_.columns.insert(layout_.columns.begin(), keys_.begin(), keys_.end());
    if (!is_within_watermark_) layout_.moment = only_moment(keys_, event_times(), "a deduplication");
  }

  [[nodiscard]] std::string signature() const override {
    return fmt::format("deduplication {}of {}", is_within_watermark_ ? "within watermark " : "",
                       names_and_types(keys_));
  }
  [[nodiscard]] bool evicts() const override { return true; }

  [[nodiscard]] PlanPtr run(MicroBatch& batch) const override {
    const PlanPtr rows = batch.without_late_rows(input().run(batch), arrival_, watermark(batch.last_watermark));
    Segments state(batch, layout_, watermark(batch.watermark));
    const PlanPtr unseen = rows ? first_of_unseen_keys(rows, state, batch) : nullptr;
    if (unseen) state.add(plans::selected(unseen, layout_.columns));
    state.evict(batch.outcome.operators.emplace_back(is_within_watermark_ ? "dedupeWithinWatermark" : "dedupe"));
    return unseen ? plans::selected(unseen, plan()->output) : nullptr;
  }

 private:
  /// Here the node's last key is no key, but the event time. A key is kept for the delay after that of its first row.
  void separate_event_time() {
    const sql::NamedExpr time = firsts_.keys.back();
    firsts_.keys.pop_back();
    firsts_.aggregations.push_back({time.attribute, sql::bind_call("first", {time.expr}, {})});
    const std::int64_t delay = event_times().at(time.attribute.id).delay;
    const ExprPtr first = sql::reference(time.attribute);
    layout_.columns = {time.attribute};
    // Spark takes a null for the start of 1970.
    layout_.moment = plans::or_else(
        sql::shifted_micros(first->type.is_timestamp() ? first : sql::window_end(first), delay), bigint(delay));
  }

  [[nodiscard]] PlanPtr first_of_unseen_keys(const PlanPtr& rows, const Segments& state, MicroBatch& batch) const {
    PlanPtr firsts = sql::make_plan(firsts_, {gathered_if_small(rows)});
    const bool moments_are_keys = layout_.moment && !is_within_watermark_;
    const Probe& probe = batch.new_probe();
    const Kept offered = batch.keep(moments_are_keys ? probe.watch(firsts, {layout_.moment}) : firsts, "deduplication");
    PlanPtr seen = moments_are_keys ? state.read(probe.extent(0)) : state.read();
    if (!offered.plan || !seen) return offered.plan;
    // A large state stays where it is, and the new keys go to it.
    constexpr std::uint64_t kMuchLarger = 4;
    if (state.rows() > kMuchLarger * offered.rows + sql::kBatchRows)
      seen = match_keys(sql::JoinType::semi, seen, keys_, offered.plan);
    return batch.keep(match_keys(sql::JoinType::anti, offered.plan, keys_, seen), "deduplication").plan;
  }

  node::Aggregate firsts_;
  bool is_within_watermark_;
  /// The moment by which an input row is late.
  ExprPtr arrival_;
  Attributes keys_;
  StateLayout layout_;
};

}  // namespace

StepPtr deduplication_step(StepSite site) { return std::make_unique<DeduplicationStep>(std::move(site)); }

}  // namespace sluice::streaming
