// The names by which a query can reach the columns of a relation.
#pragma once
#include "sluice/sql/analyzer/analyzer.hpp"

namespace sluice::sql::analyzer {

using Qualifier = std::shared_ptr<const syntax::Name>;

struct Binding {
  ExprPtr column;
  /// It outlives the id where a column is selected twice, grouped or united. Columns of one origin are not ambiguous.
  ColumnId origin = 0;
  Qualifier qualifier = {};
  std::shared_ptr<const std::string> metadata = {};

  [[nodiscard]] const std::string& name() const { return column->name; }
  /// The same column of the query, as another attribute.
  [[nodiscard]] Binding as(const Attribute& attribute) const {
    return {reference(attribute), origin, qualifier, metadata};
  }
  [[nodiscard]] bool is_qualified_by(std::span<const std::string> parts) const;
};

using Bindings = std::vector<Binding>;
using ScopePtr = std::shared_ptr<const Scope>;
struct Grouping;

struct Scope {
  /// One for each column of the plan's output.
  Bindings columns;
  /// The keys that a USING join has dropped.
  Bindings hidden = {};
  /// What a projection read. A filter or a sort may still name that.
  ScopePtr below = {};
  /// If the relation is an aggregation, a filter or a sort may name its keys and call aggregate functions.
  std::shared_ptr<const Grouping> grouping = {};
};

[[nodiscard]] ScopePtr share(Scope scope);
[[nodiscard]] Binding binding_of(const Attribute& attribute, Qualifier qualifier = {});
[[nodiscard]] Bindings bindings_of(std::span<const Attribute> attributes, const Qualifier& qualifier = {});
/// None for an empty name.
[[nodiscard]] Qualifier qualifier_of(const std::string& alias);
/// The relation of a plan whose output matches `columns` by position.
[[nodiscard]] Analyzed with_columns_of(PlanPtr plan, const Bindings& columns);

struct Match {
  const Binding* binding = nullptr;
  /// The parts of the name that it took. The rest are fields.
  std::size_t parts = 0;
};

/// Prefers the longest qualifier. Throws AMBIGUOUS_REFERENCE.
[[nodiscard]] Match find_column(std::span<const Binding> columns, const syntax::Name& name);
[[noreturn]] void fail_unresolved(const syntax::Name& name, std::span<const Binding> columns);

/// "`a`.`b`".
[[nodiscard]] std::string quoted(std::span<const std::string> name);
/// ". Did you mean `x`?", or nothing if none of `names` is close.
[[nodiscard]] std::string suggestion(std::string_view word, std::span<const std::string> names);

}  // namespace sluice::sql::analyzer
