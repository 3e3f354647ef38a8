// Resolves the expressions of one clause.
#pragma once
#include <functional>

#include "sluice/sql/analyzer/analysis.hpp"
#include "sluice/sql/analyzer/column_names.hpp"
#include "sluice/sql/analyzer/time_window.hpp"
#include "sluice/sql/functions/function.hpp"

namespace sluice::sql::analyzer {

/// An expression with the name that it would have as a column.
struct Term {
  ExprPtr expr;
  std::string name = {};
  /// Set if it is a whole column of the clause's input.
  const Binding* binding = nullptr;
};

/// grouping(x) or grouping_id(...).
struct GroupingCall {
  Attribute attribute;
  Exprs args;
  bool is_id = false;
};

/// A call that a node of its own must compute is set aside here, and a column stands for it in the bound expression.
class Binder {
 public:
  enum class Clause : std::uint8_t { select, filter, order, join, other };

  /// `scope` may be null.
  Binder(Analysis& analysis, Clause clause, const ScopePtr& scope);

  [[nodiscard]] ExprPtr bind(const syntax::Expression& expression);
  [[nodiscard]] Term bind_term(const syntax::Expression& expression);
  /// Expands stars.
  [[nodiscard]] std::vector<Term> bind_terms(std::span<const syntax::ExpressionPtr> expressions);
  [[nodiscard]] std::vector<SortKey> bind_order(const std::vector<syntax::SortOrder>& order);
  /// Nothing unless the expression calls a generator.
  [[nodiscard]] std::optional<node::Generate> bind_generator(const syntax::Expression& expression);
  [[nodiscard]] ExprPtr call(std::string name, Exprs args) const;

  /// A column of this query. Its `expr` is null if there is none.
  [[nodiscard]] Term find(const syntax::Expression& expression);
  /// Throws unless nothing was set aside. `place` is as "a join's condition".
  void require_scalar(std::string_view place) const;
  /// Throws if a column of an outer query was read.
  void require_local(std::string_view place) const;
  [[nodiscard]] bool is_outer(ColumnId id) const;
  [[nodiscard]] bool reads_aggregate(const ExprPtr& expr) const;
  [[nodiscard]] bool reads_window(const ExprPtr& expr) const;
  [[nodiscard]] std::string name_of(const syntax::Expression& expression) const;

  /// Where names are sought, in order.
  std::vector<ScopePtr> scopes;
  /// After an aggregation, its input: the only place where the arguments of aggregate functions are sought.
  ScopePtr ungrouped;
  /// Gives what a name means if it is no column, or null. Only the name's first part may be taken.
  std::function<ExprPtr(const syntax::Name&)> find_alias;

  /// Columns that were named and may be missing from the input's output.
  ColumnIds reached;
  std::vector<Aggregation> aggregations;
  std::vector<GroupingCall> grouping_calls;
  /// Each may read those before it.
  std::vector<node::Window> windows;
  /// Only a clause that has one may call window() or session_window().
  std::optional<TimeWindow> time_window;

 private:
  // binder.cpp
  Term bind_column(const syntax::Expression& expression);
  ExprPtr find_for_subquery(const syntax::Expression& expression);
  Term find_named(const syntax::Expression& expression, const syntax::Name& name);
  Term find_bound(const syntax::Expression& expression, const expr::BoundColumn& column);
  Term take_fields(const syntax::Expression& expression, const syntax::Name& name, Match match);
  ExprPtr take_fields(ExprPtr base, std::span<const std::string> fields) const;
  ExprPtr bind_subscript(const syntax::Expression& expression);
  [[nodiscard]] std::span<const ScopePtr> scopes_in_sight() const;
  void note_outer(const ExprPtr& expr);

  // stars.cpp
  std::vector<Term> expand_star(const expr::Star& star);
  std::vector<Term> star_of(const syntax::Name& qualifier);
  std::vector<Term> columns_of(const std::shared_ptr<const Analyzed>& frame);
  ExprPtr bind_update(const syntax::Expression& expression, const expr::UpdateField& update);

  // calls.cpp
  ExprPtr bind_call(const syntax::Expression& expression, const expr::Call& written);
  CallSite bind_site(const Function& function, const syntax::Expression& expression, const expr::Call& written);
  ExprPtr bind_lambda(const Function& function, const Exprs& before, const syntax::Expression& lambda);
  ExprPtr bind_struct(const syntax::Expression& expression);
  ExprPtr bind_udf(const expr::Udf& udf, const syntax::Expression& expression);
  ExprPtr bind_grouping(const syntax::Expressions& args, bool is_id);
  ExprPtr bind_aggregate(const Function& function, const syntax::Expression& expression, const expr::Call& written);
  ExprPtr add_aggregation(Aggregation aggregation);

  // windows.cpp
  ExprPtr bind_window(const Function& function, const syntax::Expression& expression, const expr::Call& written);
  WindowFrame bind_frame(const syntax::Frame& written, std::vector<SortKey>& order);
  ExprPtr add_window_call(node::Window window, WindowCall computed);

  // subqueries.cpp
  ExprPtr bind_subquery(const syntax::Expression& expression, const expr::Subquery& subquery);

  Analysis& analysis_;
  Clause clause_;
  Binder* outer_;
  ColumnIds outer_columns_;
  /// The innermost last.
  Exprs lambda_parameters_;
  bool in_aggregate_ = false;
  bool in_window_ = false;
  Spellings spellings_;
  syntax::Names named_by_subquery_;
};

/// `what` is as "a sort key".
void require_orderable(const ExprPtr& expr, std::string_view error_class, std::string_view what);
/// Gives its columns the names, if there are any. Throws `error_class` if they are too many or too few.
void name_generated(node::Generate& generate, const syntax::Names& names, std::string_view error_class);

}  // namespace sluice::sql::analyzer
