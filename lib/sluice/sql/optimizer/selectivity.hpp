// Guesses what share of the rows a predicate keeps, and of the pairs of rows a join's keys match.
#pragma once
#include <functional>

#include "sluice/sql/optimizer/rewriting.hpp"

namespace sluice::sql::optimizer {

struct ColumnEstimate {
  double distinct = 1;
  /// The values that its rows are drawn from. A filter on the column itself shrinks this, and one on another does not.
  double domain = 1;
  bool guessed = false;  ///< those two are no more than upper bounds
  std::optional<std::pair<double, double>> range = {};
  double null_share = 0;
  double bytes = 0;              ///< of a string or a nested value, besides its place in the vector
  const Plan* source = nullptr;  ///< where its values were read or made
  double source_rows = 1;

  /// Its source seems to have no value twice.
  [[nodiscard]] bool is_key() const;
  /// What is left once a random `share` of its `rows` is kept.
  [[nodiscard]] ColumnEstimate thinned(double rows, double share) const;
};

using ColumnEstimates = boost::unordered_flat_map<ColumnId, ColumnEstimate>;
using ColumnLookup = std::function<ColumnEstimate(ColumnId)>;

[[nodiscard]] ColumnEstimate estimate_of(const ExprPtr& expr, const ColumnLookup& lookup);
/// Of a number, a date or a time, for measuring distances.
[[nodiscard]] std::optional<double> position_of(const Value& value, const Type& type);

/// Each term is judged among the rows that the earlier ones keep. `narrowed` gets what they say about single columns.
[[nodiscard]] double selectivity(const Exprs& terms, const ColumnLookup& lookup, ColumnEstimates& narrowed);
[[nodiscard]] double selectivity(const Exprs& terms, const ColumnLookup& lookup);

using KeyPair = std::pair<ColumnEstimate, ColumnEstimate>;

/// The share of all pairs of rows that agree in these keys.
[[nodiscard]] double key_selectivity(std::span<const KeyPair> keys);

struct JoinEstimate {
  double pairs = 1;    ///< the share of all pairs that match
  double matched = 1;  ///< the share of the left rows that have a match

  /// The rows that come out for each left row, besides right rows without a match.
  [[nodiscard]] double growth(JoinType type, double right_rows) const;
};

[[nodiscard]] JoinEstimate estimate_join(const Exprs& terms, const ColumnSet& right_columns, double right_rows,
                                         const ColumnLookup& lookup);

/// The left and the right side of a term that a hash join can take as a key.
[[nodiscard]] std::optional<std::pair<ExprPtr, ExprPtr>> as_join_key(const ExprPtr& term,
                                                                     const ColumnSet& right_columns);

}  // namespace sluice::sql::optimizer
