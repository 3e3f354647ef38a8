// The optimizer's last rule.
#pragma once
#include "sluice/sql/plan/plan.hpp"

namespace sluice::sql::optimizer {

/// Keeps the ids and the order of the plan's output.
[[nodiscard]] PlanPtr extract_foreign_calls(const PlanPtr& root);

}  // namespace sluice::sql::optimizer
