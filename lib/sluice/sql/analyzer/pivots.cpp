// PIVOT and UNPIVOT.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "sluice/sql/analyzer/grouping.hpp"
#include "sluice/sql/functions/coercion.hpp"

namespace sluice::sql::analyzer {
namespace {

/// The input's columns that none of `exprs` reads.
std::vector<Term> other_columns(const Analyzed& input, const Exprs& exprs) {
  ColumnIds read;
  for (const ExprPtr& expr : exprs) add_columns_of(expr, read);
  std::vector<Term> others;
  for (const Binding& binding : input.scope->columns)
    if (!std::ranges::contains(read, binding.column->id)) others.push_back({binding.column, binding.name(), &binding});
  return others;
}

Binding binding_for(const Term& term, const Attribute& attribute) {
  return term.binding != nullptr ? term.binding->as(attribute) : binding_of(attribute);
}

Term bind_pivot_value(Analysis& analysis, Binder& binder, const syntax::Expression& written, const Type& type) {
  const ExprPtr value = binder.bind(written);
  if (!is_foldable(value)) fail("NON_LITERAL_PIVOT_VALUES", "the values of PIVOT must be constants");
  ExprPtr cast;
  try {
    cast = cast_to(value, type);
  } catch (const SqlError&) {
    fail("PIVOT_VALUE_DATA_TYPE_MISMATCH",
         fmt::format("the value is {}, and the pivot column is {}", value->type.sql(), type.sql()));
  }
  const Value constant = evaluate_constant(value, analysis.environment);
  const std::string name = written.as<expr::Alias>() != nullptr ? binder.name_of(written)
                           : constant.is_null()                 ? "null"
                                                                : to_text(constant, value->type, analysis.environment);
  return {literal(type, evaluate_constant(cast, analysis.environment)), name};
}

class Pivot {
 public:
  Pivot(Analysis& analysis, const rel::Pivot& pivot, const Analyzed& input)
      : analysis_(analysis), binder_(analysis, Binder::Clause::other, input.scope), grouping_{input.scope} {
    binder_.time_window.emplace();
    column_ = binder_.bind(pivot.columns.size() == 1 ? *pivot.columns[0] : *syntax::call("struct", pivot.columns));
    require_orderable(column_, "INCOMPARABLE_PIVOT_COLUMN", "the pivot column");
    if (pivot.keys) keys_ = binder_.bind_terms(*pivot.keys);
    binder_.require_scalar("a key of PIVOT");
    for (const syntax::ExpressionPtr& value : pivot.values)
      values_.push_back(at(value->offset, [&] { return bind_pivot_value(analysis, binder_, *value, column_->type); }));
    for (const syntax::ExpressionPtr& aggregate : pivot.aggregates) {
      measures_.push_back(binder_.bind_term(*aggregate));
      if (reads_any(measures_.back().expr, input.plan->output) || !binder_.windows.empty() ||
          !binder_.grouping_calls.empty())
        throw SqlError("PIVOT_AGGREGATE_EXPRESSION_REQUIRED", "PIVOT can read a column only in an aggregate function",
                       aggregate->offset);
    }
    binder_.require_local("PIVOT");
    if (!pivot.keys) {
      Exprs used{column_};
      for (const Aggregation& aggregation : binder_.aggregations)
        used.insert(used.end(), {aggregation.call, aggregation.filter ? aggregation.filter : column_});
      keys_ = other_columns(input, used);
    }
    if (binder_.time_window->find("session_window")) refuse("a pivot of sessions");
    plan_ = binder_.time_window->add_to(expose(input.plan, binder_.reached), analysis.environment);
  }

  Analyzed finish() {
    Scope scope;
    std::vector<NamedExpr> columns;
    const bool in_two_steps = std::ranges::all_of(measures_, [](const Term& measure) {
      return measure.expr->type.is_numeric() || measure.expr->type.is(TypeId::boolean);
    });
    if (in_two_steps) aggregate_by_value();
    for (const Term& key : keys_) {
      const std::size_t position = grouping_.add_key(key.expr, key.name);
      columns.push_back(named(key.name, reference(grouping_.keys[position].attribute)));
      scope.columns.push_back(binding_for(key, columns.back().attribute));
    }
    for (const Term& value : values_) {
      const ExprPtr matches = binder_.call("<=>", {column_, value.expr});
      for (const Term& measure : measures_) {
        columns.push_back(
            named(measures_.size() == 1 ? value.name : value.name + "_" + measure.name, where(measure.expr, matches)));
        scope.columns.push_back(binding_of(columns.back().attribute));
      }
    }
    const PlanPtr groups = plan_grouping(grouping_, {}, plan_, analysis_.environment);
    return {make_plan(node::Project{std::move(columns)}, {groups}), share(std::move(scope))};
  }

 private:
  /// Groups by the pivot column too, which leaves one row to pick for each cell. Spark does so for numbers, and it
  /// shows: a count of no rows is then null.
  void aggregate_by_value() {
    Grouping cells{grouping_.input, {}, std::exchange(binder_.aggregations, {})};
    const auto group_by = [&cells](ExprPtr& key) {
      const std::size_t position = cells.add_key(key, "key");
      key = reference(cells.keys[position].attribute);
    };
    for (Term& key : keys_) group_by(key.expr);
    group_by(column_);
    plan_ = plan_grouping(cells, {}, plan_, analysis_.environment);
    for (Term& measure : measures_) {
      binder_.aggregations.push_back(
          {new_attribute(measure.name, measure.expr->type), binder_.call("max", {measure.expr})});
      measure.expr = reference(binder_.aggregations.back().attribute);
    }
  }

  /// The measure of just the rows that pass.
  ExprPtr where(const ExprPtr& measure, const ExprPtr& condition) {
    return rewrite(measure, [&](const ExprPtr& part) {
      for (const Aggregation& aggregation : binder_.aggregations) {
        if (!part->is_column() || part->id != aggregation.attribute.id) continue;
        Aggregation& copy = grouping_.aggregations.emplace_back(aggregation);
        copy.attribute = renewed(copy.attribute);
        copy.filter = copy.filter ? conjunction({condition, copy.filter}) : condition;
        return reference(copy.attribute);
      }
      return part;
    });
  }

  Analysis& analysis_;
  Binder binder_;
  Grouping grouping_;
  ExprPtr column_;
  std::vector<Term> keys_;
  std::vector<Term> values_;
  std::vector<Term> measures_;
  PlanPtr plan_;
};

/// The columns that make one row of an unpivot, and what its name column says.
struct UnpivotRow {
  std::string name;
  Exprs values;
};

std::vector<UnpivotRow> bind_groups(Binder& binder, const rel::Unpivot& unpivot) {
  std::vector<UnpivotRow> rows;
  for (const rel::UnpivotGroup& group : unpivot.groups) {
    UnpivotRow& row = rows.emplace_back();
    syntax::Names names;
    for (const Term& term : binder.bind_terms(group.columns)) {
      if (!unpivot.ids && term.binding == nullptr && !term.expr->is_column())
        fail("UNPIVOT_REQUIRES_ATTRIBUTES", fmt::format("UNPIVOT takes whole columns, and {} is none", term.name));
      names.push_back(term.name);
      row.values.push_back(term.expr);
    }
    row.name = group.alias.value_or(fmt::to_string(fmt::join(names, "_")));
  }
  return rows;
}

Type value_type(const std::vector<UnpivotRow>& rows, std::size_t position) {
  Type type = rows[0].values[position]->type;
  for (const UnpivotRow& row : rows) {
    const Type& next = row.values[position]->type;
    const std::optional<Type> wider = common_type_without_strings(type, next);
    if (!wider)
      fail("UNPIVOT_VALUE_DATA_TYPE_MISMATCH",
           fmt::format("`{}` is {}, and cannot share a column with {}", row.name, next.sql(), type.sql()));
    type = *wider;
  }
  return type;
}

}  // namespace

Analyzed analyze_pivot(Analysis& analysis, const rel::Pivot& pivot, const Analyzed& input) {
  return Pivot(analysis, pivot, input).finish();
}

Analyzed analyze_unpivot(Analysis& analysis, const rel::Unpivot& unpivot, const Analyzed& input) {
  require_uncorrelated(analysis, input.plan, "UNPIVOT");
  Binder binder(analysis, Binder::Clause::other, input.scope);
  std::vector<UnpivotRow> rows = bind_groups(binder, unpivot);
  Exprs used;
  for (const UnpivotRow& row : rows) used.insert(used.end(), row.values.begin(), row.values.end());
  const std::vector<Term> ids = unpivot.ids ? binder.bind_terms(*unpivot.ids) : other_columns(input, used);
  binder.require_scalar("UNPIVOT");
  binder.require_local("UNPIVOT");

  node::Expand expand;
  Scope scope;
  Exprs kept;
  for (const Term& id : ids) {
    kept.push_back(id.expr);
    scope.columns.push_back(binding_for(id, expand.output.emplace_back(named(id.name, id.expr).attribute)));
  }
  if (rows.empty())
    for (const Term& other : other_columns(input, kept)) rows.push_back({other.name, {other.expr}});
  if (rows.empty()) fail("UNPIVOT_REQUIRES_VALUE_COLUMNS", "there is no column to unpivot");
  const std::size_t width = unpivot.value_columns.size();
  for (const UnpivotRow& row : rows) {
    if (row.values.size() != width)
      fail("UNPIVOT_VALUE_SIZE_MISMATCH",
           fmt::format("`{}` has {} column(s), and must have {}", row.name, row.values.size(), width));
    expand.projections.emplace_back(kept).push_back(string_literal(row.name));
  }
  scope.columns.push_back(
      binding_of(expand.output.emplace_back(new_attribute(unpivot.name_column, TypeId::string, false))));

  Exprs present;
  for (std::size_t i = 0; i < width; ++i) {
    const Type type = value_type(rows, i);
    for (std::size_t row = 0; row < rows.size(); ++row)
      expand.projections[row].push_back(cast_to(rows[row].values[i], type));
    scope.columns.push_back(binding_of(expand.output.emplace_back(new_attribute(unpivot.value_columns[i], type))));
    present.push_back(binder.call("isnotnull", {scope.columns.back().column}));
  }
  PlanPtr plan = make_plan(std::move(expand), {expose(input.plan, binder.reached)});
  if (!unpivot.include_nulls)
    plan = make_plan(node::Filter{width == 1 ? present[0] : binder.call("or", present)}, {plan});
  return {plan, share(std::move(scope))};
}

}  // namespace sluice::sql::analyzer
