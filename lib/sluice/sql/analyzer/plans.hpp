// Building and inspecting resolved plans, subqueries included.
#pragma once
#include "sluice/sql/plan/plan.hpp"

namespace sluice::sql::analyzer {

using ColumnIds = std::vector<ColumnId>;

[[nodiscard]] bool holds_map(const Type& type);
[[nodiscard]] bool has_column(std::span<const Attribute> attributes, ColumnId id);
[[nodiscard]] Attribute renewed(const Attribute& attribute);
[[nodiscard]] std::vector<Attribute> renewed(std::span<const Attribute> attributes);
[[nodiscard]] Exprs references_to(std::span<const Attribute> attributes);

[[nodiscard]] ExprPtr field_of(const ExprPtr& structure, std::size_t position);
[[nodiscard]] ExprPtr lambda_of(const ExprPtr& body, Exprs parameters);

[[nodiscard]] PlanPtr one_row();
/// Just these of its columns.
[[nodiscard]] PlanPtr keep_columns(const PlanPtr& plan, std::span<const Attribute> columns);
[[nodiscard]] PlanPtr add_columns(const PlanPtr& plan, std::span<const NamedExpr> more);
/// Casts its columns by position.
[[nodiscard]] PlanPtr cast_columns(const PlanPtr& plan, std::span<const Type> types);
/// With those of `ids` in its output that its projections dropped.
[[nodiscard]] PlanPtr expose(PlanPtr plan, const ColumnIds& ids);

/// In no particular order.
void for_each_plan(const PlanPtr& root, FunctionRef<void(const Plan&)> visit);
/// Inputs first. `change` returns its argument to leave a node alone.
[[nodiscard]] PlanPtr rewrite_plan(const PlanPtr& plan, FunctionRef<PlanPtr(const PlanPtr&)> change);

/// The columns of enclosing queries that it reads.
[[nodiscard]] ColumnIds outer_columns(const PlanPtr& plan);
/// The columns that it and its subqueries read.
[[nodiscard]] ColumnIds free_columns(const ExprPtr& expr);
[[nodiscard]] bool reads_any(const ExprPtr& expr, std::span<const Attribute> attributes);

/// Whether they are sure to give the same value: they differ at most in the order and bracketing of commuting operands
/// and in the ids of their own lambdas and subqueries.
[[nodiscard]] bool equivalent(const ExprPtr& a, const ExprPtr& b);

}  // namespace sluice::sql::analyzer
