// Copies of plans, for when one query uses a plan twice.
#pragma once
#include <unordered_map>

#include "sluice/sql/plan/plan.hpp"

namespace sluice::sql {

/// The same plan with a new id for each column that it or its subqueries make. The output matches by position.
/// Columns of an enclosing query keep their ids, and Reuse and Recursion nodes keep theirs.
[[nodiscard]] PlanPtr renew(const PlanPtr& plan);

using RenewedIds = std::unordered_map<ColumnId, ColumnId>;
/// Also tells the new id of each column outside its subqueries.
[[nodiscard]] PlanPtr renew(const PlanPtr& plan, RenewedIds& ids);

}  // namespace sluice::sql
