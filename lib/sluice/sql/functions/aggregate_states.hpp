// Any aggregate function in three parts, so that its unfinished states can be kept in a table and added to later.
// A state is a struct of the aggregator's state_types().
#pragma once
#include "sluice/sql/functions/function.hpp"

namespace sluice::sql {

/// Streams save states. Raise this with any change to what the columns of an aggregator's states mean.
inline constexpr int kAggregateStateFormat = 1;

/// An aggregate call: the state of `call` over a group's rows.
[[nodiscard]] ExprPtr state_of(const ExprPtr& call, const Environment& environment);
/// An aggregate call: one state of `call` for a group's `states`, which come in the order of their rows.
[[nodiscard]] ExprPtr merge_states(const ExprPtr& call, const ExprPtr& states);
/// A scalar call: the result of `call` in that state.
[[nodiscard]] ExprPtr finish_state(const ExprPtr& call, const ExprPtr& state);

/// Whether the aggregate call is known to give the same for its rows in any order, but for the rounding of floats.
[[nodiscard]] bool ignores_order(const Expr& call);

}  // namespace sluice::sql
