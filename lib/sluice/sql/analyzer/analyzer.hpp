// Resolves the names and types of a query by Spark's rules. Its faults are SqlErrors, with their offsets if they have
// any.
#pragma once
#include "sluice/sql/plan/syntax.hpp"
#include "sluice/sql/sources/table.hpp"
#include "sluice/sql/types/environment.hpp"

namespace sluice::sql {

namespace analyzer {
struct Scope;
struct Lineage;
}  // namespace analyzer

/// No DataFrame is made by a longer chain of calls, as plans are walked recursively.
inline constexpr unsigned kMostSteps = 3000;

struct Analyzed {
  /// Its output is the relation's columns, under their names.
  PlanPtr plan;
  /// Their qualifiers, and the columns that are hidden but can still be named.
  std::shared_ptr<const analyzer::Scope> scope;
  /// For a later join.
  JoinHint hint = JoinHint::none;
  /// The DataFrames that it was made from.
  std::shared_ptr<const analyzer::Lineage> lineage = {};
  /// Of the tables and views that it names itself, and not through another DataFrame. It is 0 if there are none.
  std::uint64_t version = 0;
};

using AnalyzedPtr = std::shared_ptr<const Analyzed>;

/// What the analyzer asks of a session.
class Catalog {
 public:
  struct Entry {
    /// A view's plan, or scan_of() a table. The analyzer gives it new column ids.
    PlanPtr plan;
    /// Its full name, any end of which may qualify its columns.
    syntax::Name qualifier;
    /// Changes when its definition does, or a view, a cache or a file under it.
    std::uint64_t version = 0;
  };

  virtual ~Catalog() = default;
  /// A view, a table or format.`path`. Nothing if there is none.
  [[nodiscard]] virtual std::optional<Entry> find_relation(const syntax::Name& name) = 0;
  /// To suggest one for a misspelt name.
  [[nodiscard]] virtual syntax::Names relation_names() = 0;
  [[nodiscard]] virtual std::string current_database() { return "default"; }
  /// A function that the program has registered, by its name in lower case.
  [[nodiscard]] virtual std::optional<syntax::expr::Udf> find_udf(const std::string& /*name*/) { return {}; }
};

[[nodiscard]] AnalyzedPtr analyze(const syntax::RelationPtr& query, Catalog& catalog, const Environment& environment);

/// An expression of the columns of `input`, or of none if that is null. It may have subqueries, but no aggregate,
/// window function or generator.
[[nodiscard]] ExprPtr analyze(const syntax::ExpressionPtr& expression, const AnalyzedPtr& input, Catalog& catalog,
                              const Environment& environment);

/// A plan that was made by other means, as a relation.
[[nodiscard]] AnalyzedPtr analyzed_of(PlanPtr plan, syntax::Name qualifier = {});
/// Another plan with the rows of `like`, in its place. Columns that were taken from `like` or its inputs still apply.
[[nodiscard]] AnalyzedPtr standing_in_for(const Analyzed& like, PlanPtr plan);
/// The JSON that an alias gave the column at that position, or "".
[[nodiscard]] std::string_view metadata_of(const Analyzed& frame, std::size_t position);
/// Of all its fields.
[[nodiscard]] PlanPtr scan_of(TablePtr table);

/// The name that Spark gives a column of this expression, as "(a + 1)" or "sum(b)".
[[nodiscard]] std::string column_name(const syntax::Expression& expression);

}  // namespace sluice::sql
