// One run of an incremental plan: what its steps read, and what they leave to be done once the output is written.
#pragma once
#include <deque>

#include "sluice/streaming/incremental.hpp"
#include "sluice/streaming/plan/pieces.hpp"
#include "sluice/streaming/plan/probe.hpp"

namespace sluice::streaming {

/// Rows that have been computed, and stay on the ranks while the plan is held.
struct Kept {
  PlanPtr plan = {};
  std::uint64_t rows = 0;
};

struct MicroBatch {
  Context& context;
  std::span<const sql::TablePtr> inputs;
  StateStore& state;
  Marks& marks;
  const sql::QueryOptions& options;
  /// Counts from 0.
  std::int64_t number = 0;
  /// The query's. It closes windows and drops state.
  std::int64_t watermark = 0;
  /// The batch before's. Rows at or before it are late.
  std::int64_t last_watermark = 0;

  BatchOutcome outcome = {};
  std::deque<Probe> probes = {};
  std::vector<std::function<void()>> once_written = {};

  [[nodiscard]] const Probe& new_probe() { return probes.emplace_back(context); }
  /// 0 until it is set.
  [[nodiscard]] std::int64_t mark(const std::string& name) const;
  /// With this batch's time, and its own seeds for random numbers. Every plan passes through here before it runs.
  [[nodiscard]] PlanPtr finished(const PlanPtr& plan) const;
  /// Runs the plan now.
  [[nodiscard]] Kept keep(const PlanPtr& plan, const std::string& title) const;
  /// Without the rows whose `moment` is at or before `limit`. They are counted for the operator whose progress will be
  /// added next. A null moment leaves all rows.
  [[nodiscard]] PlanPtr without_late_rows(const PlanPtr& plan, const ExprPtr& moment, std::int64_t limit);
};

}  // namespace sluice::streaming
