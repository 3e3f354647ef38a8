#include "sluice/sql/operators/pruning.hpp"

#include <algorithm>

namespace sluice::sql {
namespace {

/// Whether a value within the bounds may be less than, equal to or greater than `value`, as far as each is wanted.
bool may_compare(const ColumnStatistics& known, const Type& type, const Value& value, bool less, bool equal,
                 bool greater) {
  if (known.all_null || value.is_null()) return false;
  if (type.is_nested()) return true;
  const int to_least = known.least.is_null() ? 1 : compare(value, known.least);
  // Bounds leave out NaN, which is greater than all.
  const bool is_open = known.greatest.is_null() || (type.is_float() && (greater || value.real() != value.real()));
  const int to_greatest = is_open ? -1 : compare(value, known.greatest);
  return (less && to_least > 0) || (equal && to_least >= 0 && to_greatest <= 0) || (greater && to_greatest < 0);
}

}  // namespace

const Expr* column_behind(const Expr& expr) {
  if (expr.is_column()) return &expr;
  if (!expr.is_call("cast")) return nullptr;
  const Expr& inner = *expr.args.front();
  const bool widens = expr.type.is_integer() && inner.type.is_integer() && inner.type.id() <= expr.type.id();
  return widens ? column_behind(inner) : nullptr;
}

bool may_be_true(const Expr& condition, const Attributes& columns, std::span<const ColumnStatistics> statistics) {
  if (condition.kind != Expr::Kind::call || condition.args.empty()) return true;
  const auto holds = [&](const ExprPtr& term) { return may_be_true(*term, columns, statistics); };
  const std::string& name = condition.name;
  const Exprs& args = condition.args;
  if (name == "and") return std::ranges::all_of(args, holds);
  if (name == "or") return std::ranges::any_of(args, holds);

  const bool swapped = args.size() == 2 && args.front()->is_literal() && name != "in";
  const Expr* const column = column_behind(*args[swapped ? 1 : 0]);
  if (column == nullptr) return true;
  const ColumnStatistics& known = statistics[position_in(columns, column->id)];
  if (name == "isnull") return known.nulls != 0U;
  if (name == "isnotnull") return !known.all_null;
  if (name == "in") {
    return std::any_of(args.begin() + 1, args.end(), [&](const ExprPtr& item) {
      return !item->is_literal() || may_compare(known, column->type, item->value, false, true, false);
    });
  }
  const bool less = name == "<" || name == "<=" || name == "!=";
  const bool greater = name == ">" || name == ">=" || name == "!=";
  const bool equal = name == "=" || name == "<=" || name == ">=";
  if ((!less && !greater && !equal) || !args[swapped ? 0 : 1]->is_literal()) return true;
  return may_compare(known, column->type, args[swapped ? 0 : 1]->value, swapped ? greater : less, equal,
                     swapped ? less : greater);
}

}  // namespace sluice::sql
