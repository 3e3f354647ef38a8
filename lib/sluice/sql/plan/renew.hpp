// Copies of plans, for when one query uses a plan twice.
#pragma once
#include "sluice/sql/plan/plan.hpp"

namespace sluice::sql {

/// The same plan with a new id for each column that it or its subqueries make. The output matches by position.
/// Columns of an enclosing query keep their ids, and Reuse and Recursion nodes keep theirs.
[[nodiscard]] PlanPtr renew(const PlanPtr& plan);

}  // namespace sluice::sql
