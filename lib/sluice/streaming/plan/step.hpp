// A node of a streaming query, as what it makes of a batch.
#pragma once
#include "sluice/streaming/plan/event_time.hpp"
#include "sluice/streaming/plan/micro_batch.hpp"

namespace sluice::streaming {

class Step;
using StepPtr = std::unique_ptr<const Step>;

/// What a step is made from.
struct StepSite {
  PlanPtr plan;
  /// One for each input of the plan; null for one that reads no stream.
  std::vector<StepPtr> inputs;
  OutputMode mode;
  /// Of its state and marks. It is the same in every run.
  std::string name = {};
};

class Step {
 public:
  explicit Step(StepSite site);
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  virtual ~Step() = default;

  /// Brings its state up to date, and returns the batch's rows, with the columns of plan(). It runs its last
  /// input first, so that the operators' progress, once reversed, is in Spark's order.
  [[nodiscard]] virtual PlanPtr run(MicroBatch& batch) const = 0;

  /// Describes the state that it keeps, if any.
  [[nodiscard]] virtual std::string signature() const { return {}; }
  /// Whether its rows replace those that it gave earlier, as an aggregation's do unless the mode is append.
  [[nodiscard]] virtual bool revises() const;
  /// Whether it has work to do when its watermark moves.
  [[nodiscard]] virtual bool evicts() const { return false; }
  /// Once the query's watermark is `global`, it gives no more rows at or before this. Nothing without a watermark.
  [[nodiscard]] virtual std::optional<std::int64_t> output_watermark(std::int64_t global) const {
    return input_watermark(global);
  }
  [[nodiscard]] std::optional<std::int64_t> input_watermark(std::int64_t global) const;
  /// The input's, as an operator applies it.
  [[nodiscard]] std::int64_t watermark(std::int64_t global) const;

  [[nodiscard]] const PlanPtr& plan() const { return site_.plan; }
  [[nodiscard]] const std::vector<StepPtr>& inputs() const { return site_.inputs; }
  [[nodiscard]] const Step& input(std::size_t index = 0) const { return *site_.inputs[index]; }
  [[nodiscard]] OutputMode mode() const { return site_.mode; }
  [[nodiscard]] const std::string& name() const { return site_.name; }
  [[nodiscard]] const EventTimes& event_times() const { return event_times_; }

 private:
  StepSite site_;
  EventTimes event_times_;
};

// Each is in the file of its name, and throws SqlError if its node cannot run incrementally.
[[nodiscard]] StepPtr source_step(StepSite site, std::size_t source);
[[nodiscard]] StepPtr watermark_step(StepSite site);
[[nodiscard]] StepPtr stateless_step(StepSite site);
[[nodiscard]] StepPtr aggregation_step(StepSite site);
[[nodiscard]] StepPtr sessions_step(StepSite site, std::size_t session_key);
[[nodiscard]] StepPtr deduplication_step(StepSite site);
[[nodiscard]] StepPtr join_step(StepSite site);
[[nodiscard]] StepPtr limit_step(StepSite site);

/// Parents first.
void for_each_step(const Step& root, FunctionRef<void(const Step&)> visit);

}  // namespace sluice::streaming
