// Binds scalar, EXISTS and IN subqueries. The optimizer turns them into joins.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sluice/sql/analyzer/binder.hpp"
#include "sluice/sql/functions/coercion.hpp"

namespace sluice::sql::analyzer {
namespace {

/// Casts the values and the query's columns to their common types.
void coerce_in(Expr& in) {
  const std::vector<Attribute>& columns = in.query->output;
  if (in.args.size() != columns.size())
    fail("DATATYPE_MISMATCH.IN_SUBQUERY_LENGTH_MISMATCH",
         fmt::format("IN has {} value(s) on its left, and {} column(s) in its subquery", in.args.size(),
                     columns.size()));
  std::vector<Type> types;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    ExprPtr& value = in.args[i];
    const std::optional<Type> type =
        same_shape(value->type, columns[i].type) ? value->type : common_type(value->type, columns[i].type);
    if (!type)
      fail("DATATYPE_MISMATCH.IN_SUBQUERY_DATA_TYPE_MISMATCH",
           fmt::format("IN cannot compare {} with the subquery's {}", value->type.sql(), columns[i].type.sql()));
    value = cast_to(value, *type);
    require_orderable(value, "DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", "a value of IN");
    types.push_back(*type);
    in.nullable |= value->nullable || columns[i].nullable;
  }
  in.query = cast_columns(in.query, types);
}

}  // namespace

ExprPtr Binder::bind_subquery(const syntax::Expression& expression, const expr::Subquery& subquery) {
  using Kind = expr::Subquery::Kind;
  Expr bound{.kind = Expr::Kind::subquery, .type = TypeId::boolean, .nullable = false};
  for (const syntax::ExpressionPtr& value : expression.args) bound.args.push_back(bind(*value));
  named_by_subquery_.clear();
  {
    const Override enclosing(analysis_.outer, this);
    bound.query = analyze_relation(analysis_, *subquery.query).plan;
  }

  if (subquery.kind != Kind::in)
    spellings_[&expression] = fmt::format("{}({})", subquery.kind == Kind::scalar ? "scalarsubquery" : "exists",
                                          fmt::join(named_by_subquery_, ", "));

  if (subquery.kind == Kind::scalar) {
    if (bound.query->output.size() != 1)
      fail("INVALID_SUBQUERY_EXPRESSION.SCALAR_SUBQUERY_RETURN_MORE_THAN_ONE_OUTPUT_COLUMN",
           fmt::format("a scalar subquery must have one column, not {}", bound.query->output.size()));
    if (clause_ != Clause::select && clause_ != Clause::filter && !outer_columns(bound.query).empty())
      fail_subquery("UNSUPPORTED_CORRELATED_SCALAR_SUBQUERY",
                    "a correlated scalar subquery can stand only in SELECT, WHERE, GROUP BY or HAVING");
    bound.name = "scalar";
    bound.type = bound.query->output[0].type;
    bound.nullable = true;
  } else {
    if (clause_ == Clause::order)
      fail_subquery("UNSUPPORTED_IN_EXISTS_SUBQUERY", "a sort key cannot hold an IN or EXISTS subquery");
    bound.name = subquery.kind == Kind::in ? "in" : "exists";
    if (subquery.kind == Kind::in) coerce_in(bound);
  }
  return std::make_shared<const Expr>(std::move(bound));
}

void fail_subquery(std::string_view kind, const std::string& message) {
  fail(fmt::format("UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.{}", kind), message);
}

void require_uncorrelated(const Analysis& analysis, const PlanPtr& plan, std::string_view place) {
  if (analysis.outer != nullptr && !outer_columns(plan).empty())
    fail_subquery("ACCESSING_OUTER_QUERY_COLUMN_IS_NOT_ALLOWED",
                  fmt::format("{} cannot read a column of the outer query", place));
}

}  // namespace sluice::sql::analyzer
