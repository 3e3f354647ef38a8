// Rewrites an analyzed plan into one that the planner can run, and that runs quickly.
#pragma once
#include "sluice/sql/plan/plan.hpp"
#include "sluice/sql/types/environment.hpp"

namespace sluice::sql {

/// The result has the same output, and no subquery, lateral join or distinct aggregation. If `improve` is false, it
/// does no more than remove those. Throws SqlError.
[[nodiscard]] PlanPtr optimize(const PlanPtr& plan, const Environment& environment, bool improve = true);

}  // namespace sluice::sql
