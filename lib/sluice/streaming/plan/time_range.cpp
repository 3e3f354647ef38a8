#include "sluice/streaming/plan/time_range.hpp"

#include <algorithm>

#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/types/calendar.hpp"

namespace sluice::streaming {
namespace {

using sql::Int128;

constexpr std::int64_t kMicrosInMilli = 1000;

/// A sum of the two event times and a constant, in microseconds. Numbers count as seconds, as they do in a cast.
class TimeSum {
 public:
  TimeSum(sql::ColumnId own, sql::ColumnId other) : own_(own), other_(other) {}

  /// False if the expression is no such sum.
  [[nodiscard]] bool add(const ExprPtr& expr, int sign) {
    if (sql::is_foldable(expr)) return add_constant(expr, sign);
    const bool is_bound = expr->is_call("get_field") && expr->args[0]->is_column();
    if (expr->is_column() || is_bound) {
      const sql::ColumnId id = is_bound ? expr->args[0]->id : expr->id;
      // A watermark bounds only the end of a window that is yet to come.
      if (id == other_ && is_bound && expr->value.integer() == 0) return false;
      (id == own_ ? owns : others) += sign;
      return (id == own_ || id == other_) && expr->type.is_timestamp();
    }
    if (expr->is_call("cast")) return add_cast(*expr, sign);
    if (expr->is_call("+") || expr->is_call("move_timestamp") || expr->is_call("add_intervals"))
      return add(expr->args[0], sign) && add(expr->args[1], sign);
    if (expr->is_call("-") || expr->is_call("subtract_timestamps") || expr->is_call("subtract_intervals"))
      return add(expr->args[0], sign) && add(expr->args[1], -sign);
    return (expr->is_call("negative") || expr->is_call("negate_interval")) && add(expr->args[0], -sign);
  }

  int owns = 0;
  int others = 0;
  Int128 constant = 0;
  /// A time was cut to whole seconds.
  bool is_coarse = false;

 private:
  bool add_cast(const sql::Expr& cast, int sign) {
    const sql::Type& from = cast.args[0]->type;
    const bool cuts = from.is(sql::TypeId::timestamp) && cast.type.is(sql::TypeId::int64);
    const bool keeps = (cast.type.is(sql::TypeId::float64) && (from.is(sql::TypeId::timestamp) || from.is_numeric())) ||
                       (cast.type.is(sql::TypeId::day_time) && cast.type.last_unit() == sql::IntervalUnit::second &&
                        from.is(sql::TypeId::day_time));
    is_coarse |= cuts;
    return (cuts || keeps) && add(cast.args[0], sign);
  }

  bool add_constant(const ExprPtr& expr, int sign) {
    const sql::Type& type = expr->type;
    const sql::Value value =
        sql::evaluate_constant(type.is_numeric() ? sql::cast_to(expr, sql::TypeId::timestamp) : expr, {});
    if (value.is_null()) return false;
    if (type.is(sql::TypeId::interval)) {
      constant += sign * (Int128{value.interval().days} * sql::kMicrosPerDay + value.interval().microseconds);
      return value.interval().months == 0;
    }
    if (!type.is_numeric() && !type.is(sql::TypeId::day_time)) return false;
    constant += sign * value.wide();
    return true;
  }

  sql::ColumnId own_;
  sql::ColumnId other_;
};

std::optional<std::int64_t> lead_in_term(const ExprPtr& term, sql::ColumnId own, sql::ColumnId other) {
  const bool is_less = term->is_call("<") || term->is_call("<=");
  if (!is_less && !term->is_call(">") && !term->is_call(">=")) return {};
  // As other - own + constant < 0.
  TimeSum sum(own, other);
  if (!sum.add(term->args[is_less ? 0 : 1], 1) || !sum.add(term->args[is_less ? 1 : 0], -1)) return {};
  if (sum.owns != -1 || sum.others != 1) return {};
  // Spark's rounding: down to milliseconds, and one less if the two may be equal.
  Int128 lead = sum.constant - (sum.constant % kMicrosInMilli + kMicrosInMilli) % kMicrosInMilli;
  if (term->name.ends_with('=')) lead -= kMicrosInMilli;
  if (sum.is_coarse) lead -= sql::kMicrosPerSecond;
  constexpr Int128 kFarthest = Int128{1} << 61U;
  return lead < -kFarthest ? std::nullopt : std::optional(static_cast<std::int64_t>(std::min(lead, kFarthest)));
}

}  // namespace

std::optional<std::int64_t> lead_of(const ExprPtr& condition, sql::ColumnId own, sql::ColumnId other) {
  std::optional<std::int64_t> least;
  for (const ExprPtr& term : sql::conjuncts_of(condition))
    if (const std::optional<std::int64_t> lead = lead_in_term(term, own, other))
      least = std::min(least.value_or(*lead), *lead);
  return least;
}

}  // namespace sluice::streaming
