// An Aggregate in three parts: rows to states, states to fewer states, and states to results.
#pragma once
#include "sluice/streaming/plan/segments.hpp"
#include "sluice/streaming/plan/step.hpp"

namespace sluice::streaming {

class GroupStates {
 public:
  /// Of the step's node. Throws SqlError if its mode or its functions do not suit a stream.
  explicit GroupStates(const Step& step);

  /// The keys, and then a state for each aggregation. Its moment is that of the key that is an event time.
  [[nodiscard]] const StateLayout& layout() const { return layout_; }
  [[nodiscard]] Attributes keys() const;
  [[nodiscard]] std::string signature() const;

  /// The sessions in the key at `session` stay those of single rows, since each may be late.
  [[nodiscard]] PlanPtr states_of(const PlanPtr& rows, std::optional<std::size_t> session = {}) const;
  /// One row for each group of `states`, with the same columns, which are the layout's or its stored ones.
  /// The sessions in the key at `session` are merged if they touch.
  [[nodiscard]] PlanPtr merged(const PlanPtr& states, std::optional<std::size_t> session = {}) const;
  /// With the node's columns.
  [[nodiscard]] PlanPtr results_of(const PlanPtr& states) const;

 private:
  PlanPtr plan_;
  const node::Aggregate& node_;
  node::Aggregate partial_;
  StateLayout layout_;
};

}  // namespace sluice::streaming
