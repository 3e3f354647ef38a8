// Joins whose right side reads columns of the left, rewritten as ordinary joins.
#pragma once
#include "sluice/sql/optimizer/rewriting.hpp"

namespace sluice::sql::optimizer {

/// Neither side holds a subquery or a lateral join. Either may read columns of a query further out.
struct DependentJoin {
  JoinType type = JoinType::inner;  ///< not right or full
  PlanPtr left;
  PlanPtr right;
  Exprs terms = {};
  Attribute exists = {};
  /// What `left` was before other subqueries of the same node were joined to it, if any were.
  PlanPtr base = {};
};

/// Its output has all the join's columns, and may have others.
[[nodiscard]] PlanPtr decorrelate(DependentJoin join, const Environment& environment);

/// The way that suits any right side: it is computed once for each distinct value of the left columns that it reads.
[[nodiscard]] PlanPtr join_through_domain(const DependentJoin& join, const Environment& environment);

/// Whether it reads any of these columns of an enclosing query.
[[nodiscard]] bool depends_on(const PlanPtr& plan, const ColumnSet& outer);

}  // namespace sluice::sql::optimizer
