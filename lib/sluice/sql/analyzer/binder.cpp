#include "sluice/sql/analyzer/binder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "sluice/base/overloaded.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/functions/operands.hpp"

namespace sluice::sql::analyzer {
namespace {

bool needs_no_parentheses(const std::string& name) {
  return name == "current_date" || name == "current_timestamp" || name == "current_time" || name == "current_user" ||
         name == "user" || name == "session_user";
}

Match find_in(const Scope& scope, const syntax::Name& name) {
  const Match match = find_column(scope.columns, name);
  return match.binding != nullptr ? match : find_column(scope.hidden, name);
}

}  // namespace

Binder::Binder(Analysis& analysis, Clause clause, const ScopePtr& scope)
    : scopes{scope ? scope : share({})}, analysis_(analysis), clause_(clause), outer_(analysis.outer) {}

ExprPtr Binder::bind(const syntax::Expression& expression) {
  const auto operand = [&] { return bind(*expression.args[0]); };
  const Overloaded bind_node{
      [&](const expr::Literal& constant) {
        spell_in_zone(expression, analysis_.environment, spellings_);
        return literal(constant.type, constant.value);
      },
      [&](const expr::Column&) { return bind_column(expression).expr; },
      [&](const expr::BoundColumn&) { return bind_column(expression).expr; },
      [&](const expr::Call& written) { return bind_call(expression, written); },
      [&](const expr::Cast& cast) { return explicit_cast(operand(), cast.type, cast.is_try); },
      [&](const expr::Subscript&) { return bind_subscript(expression); },
      [&](const expr::UpdateField& update) { return bind_update(expression, update); },
      [&](const expr::Subquery& subquery) { return bind_subquery(expression, subquery); },
      [&](const expr::Udf& udf) { return bind_udf(udf, expression); },
      [&](const expr::Alias& alias) {
        if (alias.names.size() > 1) fail("MULTI_ALIAS_WITHOUT_GENERATOR", "only a generator can have several names");
        return operand();
      },
      [](const expr::Star&) -> ExprPtr { fail("INVALID_USAGE_OF_STAR_OR_REGEX", "`*` cannot stand here"); },
      [](const expr::NamedArgument& argument) -> ExprPtr {
        fail("NAMED_PARAMETERS_NOT_SUPPORTED",
             fmt::format("this function takes no argument named `{}`", argument.name));
      },
      [](const expr::Lambda&) -> ExprPtr {
        fail("INVALID_LAMBDA_FUNCTION_CALL.NON_HIGHER_ORDER_FUNCTION", "only a higher-order function takes a lambda");
      }};
  return at(expression.offset, [&] { return std::visit(bind_node, expression.node); });
}

Term Binder::bind_term(const syntax::Expression& expression) {
  const bool is_column = expression.as<expr::Column>() != nullptr || expression.as<expr::BoundColumn>() != nullptr;
  Term term = is_column ? at(expression.offset, [&] { return bind_column(expression); }) : Term{bind(expression)};
  term.name = name_of(expression);
  return term;
}

std::vector<Term> Binder::bind_terms(std::span<const syntax::ExpressionPtr> expressions) {
  std::vector<Term> terms;
  for (const syntax::ExpressionPtr& expression : expressions) {
    const auto* star = expression->as<expr::Star>();
    if (star == nullptr) {
      terms.push_back(bind_term(*expression));
      continue;
    }
    syntax::Names names;
    for (Term& term : at(expression->offset, [&] { return expand_star(*star); }))
      names.push_back(terms.emplace_back(std::move(term)).name);
    spellings_[expression.get()] = fmt::to_string(fmt::join(names, ", "));
  }
  return terms;
}

std::vector<SortKey> Binder::bind_order(const std::vector<syntax::SortOrder>& order) {
  std::vector<SortKey> keys;
  for (const syntax::SortOrder& key : order) {
    keys.push_back({bind(*key.expression), key.descending, key.nulls_first});
    at(key.expression->offset,
       [&] { require_orderable(keys.back().expr, "DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", "a sort key"); });
  }
  return keys;
}

ExprPtr Binder::call(std::string name, Exprs args) const {
  return sql::bind_call(std::move(name), std::move(args), analysis_.environment);
}

std::string Binder::name_of(const syntax::Expression& expression) const { return column_name(expression, spellings_); }

std::span<const ScopePtr> Binder::scopes_in_sight() const {
  return in_aggregate_ && ungrouped ? std::span(&ungrouped, 1) : std::span(scopes);
}

Term Binder::bind_column(const syntax::Expression& expression) {
  const auto* column = expression.as<expr::Column>();
  if (column != nullptr) {
    for (const ExprPtr& parameter : lambda_parameters_ | std::views::reverse) {
      if (!same_name(parameter->name, column->name[0])) continue;
      syntax::Name spelt = column->name;
      spelt[0] = "namedlambdavariable()";
      spellings_[&expression] = fmt::to_string(fmt::join(spelt, "."));
      return {take_fields(parameter, std::span(column->name).subspan(1))};
    }
  }
  if (Term term = find(expression); term.expr) return term;

  if (column != nullptr && column->name.size() == 1) {
    const std::string name = lower_case(column->name[0]);
    if (name == "grouping__id") return {bind_grouping({}, true)};
    if (needs_no_parentheses(name)) {
      spellings_[&expression] = name.ends_with("user") ? "current_user()" : name + "()";
      return {call(name, {})};
    }
  }
  if (const ExprPtr window = column != nullptr && time_window ? time_window->find(column->name[0]) : nullptr)
    return {take_fields(window, std::span(column->name).subspan(1))};
  if (const ExprPtr alias = column != nullptr && find_alias ? find_alias(column->name) : nullptr) {
    if (in_aggregate_ || in_window_)
      fail(in_aggregate_ ? "UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_AGGREGATE_FUNC"
                         : "UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_WINDOW",
           fmt::format("the alias `{}` cannot be used in an aggregate or window function", column->name[0]));
    if (column->name.size() == 1) spellings_[&expression] = fmt::format("lateralAliasReference({})", column->name[0]);
    return {take_fields(alias, std::span(column->name).subspan(1))};
  }
  if (const ExprPtr outer = outer_ != nullptr ? outer_->find_for_subquery(expression) : nullptr) {
    note_outer(outer);
    spellings_[&expression] = spell(expression, outer_->spellings_);
    return {outer};
  }
  if (column == nullptr)
    fail("CANNOT_RESOLVE_DATAFRAME_COLUMN",
         fmt::format("the column `{}` is of a DataFrame that is not this one's input", spell(expression)));
  fail_unresolved(column->name, scopes_in_sight().front()->columns);
}

Term Binder::find(const syntax::Expression& expression) {
  if (const auto* column = expression.as<expr::Column>()) return find_named(expression, column->name);
  return find_bound(expression, std::get<expr::BoundColumn>(expression.node));
}

ExprPtr Binder::find_for_subquery(const syntax::Expression& expression) {
  try {
    const Term term = find(expression);
    if (term.expr) named_by_subquery_.push_back(term.name);
    return term.expr;
  } catch (const SqlError& error) {
    if (error.error_class() != "AMBIGUOUS_REFERENCE") throw;
    fail("UNRESOLVED_COLUMN.WITH_SUGGESTION", error.message());
  }
}

Term Binder::find_named(const syntax::Expression& expression, const syntax::Name& name) {
  std::string ambiguity;
  for (const ScopePtr& scope : scopes_in_sight()) {
    Match match;
    try {
      match = find_in(*scope, name);
    } catch (const SqlError& error) {
      // Spark sorts by the input's column if several of the output's have its name.
      if (clause_ != Clause::order) throw;
      if (scope == scopes.front())
        ambiguity = error.message();
      else
        fail("UNRESOLVED_COLUMN.WITH_SUGGESTION", error.message());
    }
    if (match.binding != nullptr) return take_fields(expression, name, match);
  }
  if (!ambiguity.empty()) fail("AMBIGUOUS_REFERENCE", ambiguity);
  return {};
}

Term Binder::find_bound(const syntax::Expression& expression, const expr::BoundColumn& column) {
  const Scope& own = *column.frame->scope;
  Match match = column.position ? Match{&own.columns.at(*column.position), 1} : find_in(own, column.name);
  if (match.binding == nullptr) fail_unresolved(column.name, own.columns);
  const auto origins = trace_origin(analysis_.lineage, *column.frame, match.binding->origin);
  for (const ScopePtr& scope : scopes_in_sight()) {
    for (const Bindings* bindings : {&scope->columns, &scope->hidden}) {
      const TracedOrigin* chosen = nullptr;
      for (const TracedOrigin& traced : origins) {
        // Seeking each column of a wide DataFrame from the start would take quadratic time.
        const bool in_place = column.position && *column.position < bindings->size() &&
                              (*bindings)[*column.position].origin == traced.origin;
        const auto found = in_place ? bindings->begin() + static_cast<std::ptrdiff_t>(*column.position)
                                    : std::ranges::find(*bindings, traced.origin, &Binding::origin);
        if (found == bindings->end()) continue;
        if (chosen == nullptr) {
          chosen = &traced;
          match.binding = &*found;
        } else if (traced.indirect == chosen->indirect && traced.origin != chosen->origin) {
          fail("AMBIGUOUS_COLUMN_REFERENCE",
               fmt::format("{} is on both sides of a self-join; give each side an alias, and qualify the column by it",
                           quoted(column.name)));
        }
      }
      if (chosen != nullptr) return take_fields(expression, column.name, match);
    }
  }
  return {};
}

Term Binder::take_fields(const syntax::Expression& expression, const syntax::Name& name, Match match) {
  const Bindings& visible = scopes.front()->columns;
  if (std::less()(match.binding, visible.data()) || !std::less()(match.binding, visible.data() + visible.size()))
    reached.push_back(match.binding->column->id);
  if (match.parts > 1)
    spellings_[&expression] = fmt::to_string(fmt::join(std::span(name).subspan(match.parts - 1), "."));
  return {take_fields(match.binding->column, std::span(name).subspan(match.parts)), name.back(),
          match.parts == name.size() ? match.binding : nullptr};
}

ExprPtr Binder::take_fields(ExprPtr base, std::span<const std::string> fields) const {
  for (const std::string& field : fields) base = call("extract_value", {base, string_literal(field)});
  return base;
}

ExprPtr Binder::bind_subscript(const syntax::Expression& expression) {
  const ExprPtr base = bind(*expression.args[0]);
  const ExprPtr key = bind(*expression.args[1]);
  if (!base->type.is(TypeId::map) && key->is_literal() && key->type.is(TypeId::string) && !key->value.is_null())
    spellings_[&expression] = spell(*expression.args[0], spellings_) + "." + key->value.text();
  return call("extract_value", {base, key});
}

void Binder::note_outer(const ExprPtr& expr) { add_columns_of(expr, outer_columns_); }

bool Binder::is_outer(ColumnId id) const { return std::ranges::contains(outer_columns_, id); }

bool Binder::reads_aggregate(const ExprPtr& expr) const {
  std::vector<Attribute> results;
  results.reserve(aggregations.size() + grouping_calls.size());
  for (const Aggregation& aggregation : aggregations) results.push_back(aggregation.attribute);
  for (const GroupingCall& grouping : grouping_calls) results.push_back(grouping.attribute);
  return reads_any(expr, results);
}

bool Binder::reads_window(const ExprPtr& expr) const {
  std::vector<Attribute> results;
  for (const node::Window& window : windows)
    for (const WindowCall& computed : window.calls) results.push_back(computed.attribute);
  return reads_any(expr, results);
}

void Binder::require_scalar(std::string_view place) const {
  if (!grouping_calls.empty())
    fail("UNSUPPORTED_GROUPING_EXPRESSION", "grouping() and grouping_id() need GROUPING SETS, ROLLUP or CUBE");
  if (!windows.empty()) fail("UNSUPPORTED_EXPR_FOR_OPERATOR", fmt::format("{} cannot call a window function", place));
  if (!aggregations.empty())
    fail(clause_ == Clause::filter ? "INVALID_WHERE_CONDITION" : "UNSUPPORTED_EXPR_FOR_OPERATOR",
         fmt::format("{} cannot call the aggregate function {}", place, aggregations.front().attribute.name));
}

void Binder::require_local(std::string_view place) const {
  if (!outer_columns_.empty())
    fail_subquery("CORRELATED_REFERENCE", fmt::format("{} cannot read a column of the outer query", place));
}

void require_orderable(const ExprPtr& expr, std::string_view error_class, std::string_view what) {
  if (!expr->type.is_orderable())
    fail(error_class, fmt::format("{} cannot be of type {}, which has no order", what, expr->type.sql()));
}

}  // namespace sluice::sql::analyzer
