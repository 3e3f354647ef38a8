// Aggregations whose result for all the rows follows from their results for parts of them.
#pragma once
#include "sluice/sql/optimizer/rewriting.hpp"

namespace sluice::sql::optimizer {

[[nodiscard]] bool is_extreme(const Expr& call);
[[nodiscard]] bool can_roll_up(const Aggregation& aggregation);

/// Adds to `upper` what combines the `parts` of such a call, and returns the call's result in terms of its output.
[[nodiscard]] ExprPtr roll_up(const ExprPtr& call, const ExprPtr& parts, node::Aggregate& upper,
                              const Environment& environment);

}  // namespace sluice::sql::optimizer
