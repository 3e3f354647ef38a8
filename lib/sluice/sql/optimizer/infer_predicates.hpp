// Predicates that follow from others. They are all harmless, so they may run anywhere.
#pragma once
#include "sluice/sql/optimizer/rewriting.hpp"

namespace sluice::sql::optimizer {

/// Terms that hold for every row of the plan. They may read columns that it no longer has.
[[nodiscard]] Exprs facts_about(const PlanPtr& plan);

/// Terms that read only `columns` and hold wherever `term` does, as `a OR c` follows from `(a AND b) OR (c AND d)`.
[[nodiscard]] Exprs implied_within(const ExprPtr& term, const ColumnSet& columns);

/// What `known` says of one column, said of each of `columns` that it makes equal to that one.
[[nodiscard]] Exprs implied_by_equalities(const Exprs& known, const ColumnSet& columns);

/// It equates two columns whose equal values nothing can tell apart.
[[nodiscard]] bool is_column_equality(const Expr& term);

}  // namespace sluice::sql::optimizer
