// Guesses the rows of each node of a plan, and the values of its columns, from the tables' statistics.
#pragma once
#include <unordered_map>

#include "sluice/sql/optimizer/selectivity.hpp"

namespace sluice::sql::optimizer {

/// It remembers the plans that it has seen, and keeps them alive.
class Cardinality {
 public:
  /// At least 1.
  [[nodiscard]] double rows(const PlanPtr& plan) { return summary(plan).rows; }
  [[nodiscard]] ColumnEstimate column(const PlanPtr& plan, ColumnId id);
  [[nodiscard]] ColumnLookup columns(const PlanPtr& plan);

 private:
  struct Summary {
    double rows = 1;
    ColumnEstimates narrowed = {};  ///< by a filter's or a join's own terms
    ColumnEstimates known = {};     ///< those asked for so far
  };

  Summary& summary(const PlanPtr& plan);
  double count_rows(const PlanPtr& plan, ColumnEstimates& narrowed);
  double count_joined(const Plan& plan, ColumnEstimates& narrowed);
  double count_groups(const Plan& plan);
  ColumnEstimate trace(const PlanPtr& plan, ColumnId id);
  ColumnEstimate trace_made(const PlanPtr& plan, std::size_t position);

  std::unordered_map<PlanPtr, Summary> summaries_;
};

}  // namespace sluice::sql::optimizer
