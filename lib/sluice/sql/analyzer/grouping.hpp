// Aggregations: their plans, and the expressions that are computed from their groups.
#pragma once
#include "sluice/sql/analyzer/binder.hpp"

namespace sluice::sql::analyzer {

/// Each holds positions among the keys.
using GroupingSets = std::vector<std::vector<std::size_t>>;

struct Grouping {
  ScopePtr input;
  /// Expressions of the input, and their columns in the groups.
  std::vector<NamedExpr> keys = {};
  std::vector<Aggregation> aggregations = {};
  /// With grouping sets, the value of grouping_id().
  std::optional<Attribute> id = {};

  /// Returns its position, which is that of an equivalent key if there is one.
  std::size_t add_key(const ExprPtr& key, const std::string& name);
  /// The keys that later clauses can name: the input's columns, and any key of grouping sets.
  [[nodiscard]] Bindings key_columns() const;
};

/// Keys, then aggregations, then perhaps others. There are `sets` if and only if the grouping has an id.
[[nodiscard]] PlanPtr plan_grouping(const Grouping& grouping, const GroupingSets& sets, PlanPtr input,
                                    const Environment& environment);
/// Adds to the first Aggregate below the top of `plan`, and brings the results up to the top.
[[nodiscard]] PlanPtr add_aggregations(const PlanPtr& plan, std::span<const Aggregation> more,
                                       const ColumnIds& reached);

/// Turns expressions of an aggregation's input into expressions of its groups.
class Regrouper {
 public:
  /// What a column that is no key means. A clause after SELECT cannot see it at all.
  enum class Stray : std::uint8_t { ungrouped, unresolved };

  Regrouper(const Grouping& grouping, const Binder& binder, Stray stray)
      : grouping_(grouping), binder_(binder), stray_(stray) {}

  /// Constants stay as they are, as functions may need them so.
  [[nodiscard]] ExprPtr operator()(const ExprPtr& expr) const;
  /// For a whole item of SELECT, which may be a constant key.
  [[nodiscard]] ExprPtr item(const ExprPtr& expr) const;

 private:
  [[nodiscard]] const NamedExpr* key_of(const ExprPtr& expr) const;
  [[nodiscard]] ExprPtr column(const ExprPtr& expr) const;
  [[nodiscard]] ExprPtr subquery(const ExprPtr& expr) const;
  [[nodiscard]] ExprPtr value_of(const GroupingCall& call) const;

  const Grouping& grouping_;
  const Binder& binder_;
  Stray stray_;
};

}  // namespace sluice::sql::analyzer
