// Telling from a stretch of a file's statistics that none of its rows can pass a filter.
#pragma once
#include "sluice/sql/operators/operator.hpp"
#include "sluice/sql/sources/table.hpp"

namespace sluice::sql {

/// `statistics` has an entry for each of `columns`.
[[nodiscard]] bool may_be_true(const Expr& condition, const Attributes& columns,
                               std::span<const ColumnStatistics> statistics);

/// The column whose values `expr` is: itself, or the integers that it widens. Null if there is none.
[[nodiscard]] const Expr* column_behind(const Expr& expr);

}  // namespace sluice::sql
