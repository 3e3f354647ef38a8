// Aggregators that keep all of a group's values, or a count of each distinct one.
#pragma once
#include "sluice/sql/functions/aggregate_parts.hpp"

namespace sluice::sql {

/// Makes the results of some groups. `lists` has an array for each group, and `columns` the elements of those.
/// The arrays of a window's frames overlap, and neither of their ends ever decreases.
using FinishLists = std::function<VectorPtr(const VectorPtr& lists, Arguments columns)>;

/// Keeps, in order, the rows whose first argument is not null. There is a column for each argument.
[[nodiscard]] std::unique_ptr<Aggregator> make_collector(const Expr& call, FinishLists finish);
/// The columns are the distinct values of its one argument but null, and how many times each came, as a bigint.
[[nodiscard]] std::unique_ptr<Aggregator> make_tally(const Expr& call, FinishLists finish);

/// Makes the one key of WITHIN GROUP the first argument. Returns whether it descends.
bool take_group_order(CallSite& site);

// What the exact and the approximate percentiles share.

/// Folds an argument that is a fraction from 0 to 1 or an array of them, and removes it. Returns a real or a list.
[[nodiscard]] Value take_fractions(CallSite& site, std::size_t index);
[[nodiscard]] bool is_list(const Value& fractions);
/// `of_fraction`'s value for a fraction, or a list of them for a list.
[[nodiscard]] Value map_fractions(const Value& fractions, FunctionRef<Value(double)> of_fraction);
/// Of a flat vector of numbers, dates, timestamps or intervals. Decimals are left unscaled.
[[nodiscard]] std::vector<double> reals_of(const Vector& vector);
/// The inverse, which cuts off fractions that the type cannot hold.
[[nodiscard]] Value value_of_real(double real, const Type& type);

}  // namespace sluice::sql
