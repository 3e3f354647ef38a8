// What the optimizer's rules share for looking at expressions and plans, and for building them.
#pragma once
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include "sluice/sql/plan/plan.hpp"
#include "sluice/sql/types/environment.hpp"

namespace sluice::sql::optimizer {

using Attributes = std::vector<Attribute>;
using ColumnSet = boost::unordered_flat_set<ColumnId>;
/// What to put in the place of each column.
using Substitution = boost::unordered_flat_map<ColumnId, ExprPtr>;

template <class T>
void append(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

// Expressions.

[[nodiscard]] ColumnSet ids_of(const Attributes& attributes);
[[nodiscard]] std::vector<ColumnId> columns_of(const ExprPtr& expr);
void add_columns(const ExprPtr& expr, ColumnSet& columns);
[[nodiscard]] bool reads_any(const ExprPtr& expr, const ColumnSet& columns);
[[nodiscard]] bool reads_within(const ExprPtr& expr, const ColumnSet& columns);

[[nodiscard]] Exprs references(const Attributes& attributes);
[[nodiscard]] ExprPtr substitute(const ExprPtr& expr, const Substitution& substitution);
[[nodiscard]] Exprs substitute(Exprs exprs, const Substitution& substitution);
[[nodiscard]] Node substitute(const Node& node, const Substitution& substitution);
/// By position.
[[nodiscard]] Substitution renaming(const Attributes& from, const Attributes& to);
/// Of the columns that are not just passed on.
[[nodiscard]] Substitution definitions_of(const std::vector<NamedExpr>& columns);
/// Of the columns that are the same in every copy of a row.
[[nodiscard]] Substitution unvaried_columns(const node::Expand& expand);
/// The aggregate's key for that expression, which is added if it has none.
[[nodiscard]] ExprPtr key_for(const ExprPtr& expr, node::Aggregate& aggregate);

[[nodiscard]] bool contains(const Exprs& exprs, const ExprPtr& expr);
void add_once(Exprs& exprs, const ExprPtr& expr);
/// Its nodes, other than literals.
[[nodiscard]] std::size_t size_of(const ExprPtr& expr);
/// As is_infallible(), but it also knows the casts and the arithmetic whose types leave room for any result.
[[nodiscard]] bool cannot_fail(const ExprPtr& expr);
/// It may be evaluated for any rows, any number of times.
[[nodiscard]] bool is_harmless(const ExprPtr& expr);
/// A cast between exact numbers that keeps every value.
[[nodiscard]] bool is_exact_widening(const Expr& expr);
[[nodiscard]] bool is_comparison(const Expr& expr);
/// The comparison that means the same with its sides exchanged.
[[nodiscard]] std::string mirrored(const std::string& comparison);
[[nodiscard]] bool is_true(const ExprPtr& expr);
[[nodiscard]] bool is_null(const ExprPtr& expr);
[[nodiscard]] bool is_false(const ExprPtr& expr);

/// A boolean call whose arguments need no coercion.
[[nodiscard]] ExprPtr predicate(std::string name, Exprs args);
[[nodiscard]] ExprPtr disjunction(Exprs terms);
[[nodiscard]] Exprs disjuncts_of(const ExprPtr& condition);
/// Null unless `condition` holds.
[[nodiscard]] ExprPtr only_if(const ExprPtr& condition, const ExprPtr& value);
/// What an aggregate call gives for no rows, as a literal.
[[nodiscard]] ExprPtr result_of_no_rows(const ExprPtr& call, const Environment& environment);
/// `value`, or that literal where `value` is null.
[[nodiscard]] ExprPtr or_else(const ExprPtr& value, const ExprPtr& fallback);

// Plans.

[[nodiscard]] Attributes renewed(const Attributes& attributes);
[[nodiscard]] Attribute as_nullable(Attribute attribute);
[[nodiscard]] std::vector<NamedExpr> passed_on(const Attributes& attributes);
[[nodiscard]] bool is_passed_on(const NamedExpr& column);

/// These keep the plan's address if nothing changes.
[[nodiscard]] PlanPtr with_inputs(const PlanPtr& plan, std::vector<PlanPtr> inputs);
[[nodiscard]] PlanPtr map_inputs(const PlanPtr& plan, FunctionRef<PlanPtr(const PlanPtr&)> change);
/// Inputs first.
[[nodiscard]] PlanPtr rewrite_plan(const PlanPtr& plan, FunctionRef<PlanPtr(const PlanPtr&)> change);
/// Parents first, and not inside subqueries.
void for_each_plan(const PlanPtr& plan, FunctionRef<void(const PlanPtr&)> visit);

[[nodiscard]] PlanPtr one_row();
[[nodiscard]] bool is_one_row(const Plan& plan);
[[nodiscard]] PlanPtr no_rows(Attributes output);
[[nodiscard]] PlanPtr filtered(const PlanPtr& plan, Exprs terms);
[[nodiscard]] PlanPtr joined(JoinType type, PlanPtr left, PlanPtr right, Exprs terms = {}, Attribute exists = {});
/// With more columns after its own.
[[nodiscard]] PlanPtr extended(const PlanPtr& plan, const std::vector<NamedExpr>& more);
/// With just these columns: its own, or else what `definitions` says.
[[nodiscard]] PlanPtr selected(const PlanPtr& plan, const Attributes& output, const Substitution& definitions = {});
/// Its columns as `output`, by position.
[[nodiscard]] PlanPtr renamed(const PlanPtr& plan, const Attributes& output);

/// Of the node's own expressions.
[[nodiscard]] bool is_deterministic_node(const Plan& plan);
/// The columns of enclosing queries that it reads, in its subqueries too.
[[nodiscard]] Attributes outer_columns(const PlanPtr& plan);
/// The same rows and columns, in a form whose copies by renew() are computed only once.
[[nodiscard]] PlanPtr shareable(const PlanPtr& plan);

/// Whether each of that side's rows is in the join's output, matched or not, or is so because it has no match.
[[nodiscard]] bool keeps_unmatched(JoinType type, std::size_t side);
/// Whether the join may give nulls in place of that side's columns.
[[nodiscard]] bool pads(JoinType type, std::size_t side);

}  // namespace sluice::sql::optimizer
