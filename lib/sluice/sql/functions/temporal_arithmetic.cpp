#include "sluice/sql/functions/temporal_arithmetic.hpp"

#include <fmt/format.h>

#include <cmath>

#include "sluice/sql/functions/temporal.hpp"
#include "sluice/sql/types/decimal.hpp"

namespace sluice::sql {
namespace {

using std::int32_t;
using std::int64_t;

bool is_interval(const Type& type) { return type.is_ansi_interval() || type.is(TypeId::interval); }

/// Rewrites an operator to the functions below.
class Operation {
 public:
  explicit Operation(CallSite& site) : site_(site), left_(site.args.front()), right_(site.args.back()) {}

  ExprPtr add() {
    if (left_->type.is(TypeId::null)) std::swap(left_, right_);
    if (left_->type.is(TypeId::interval) && right_->type.is(TypeId::null)) mismatch();
    if (right_->type.is(TypeId::null))
      right_ = cast_to(right_, is_datetime(left_->type) ? TypeId::day_time : left_->type);
    if (are_like_intervals()) return combine("add_intervals");
    const auto rank = [](const Type& type) {
      return is_datetime(type) ? 0 : type.is(TypeId::day_time) || type.is(TypeId::interval) ? 2 : 1;
    };
    if (rank(left_->type) > rank(right_->type)) std::swap(left_, right_);
    if (ExprPtr moved = move_by(right_)) return moved;
    if (!left_->type.is(TypeId::date) || right_->type.is(TypeId::string)) mismatch();
    return bind_other(site_, "date_add", site_.args);
  }

  ExprPtr subtract() {
    if (left_->type.is(TypeId::null)) left_ = cast_to(left_, right_->type);
    if (right_->type.is(TypeId::null)) right_ = cast_to(right_, left_->type);
    if (are_like_intervals()) return combine("subtract_intervals");
    if (is_interval(right_->type))
      if (ExprPtr moved = move_by(call("negate_interval", right_->type, {right_}))) return moved;
    if (left_->type.is_timestamp() || right_->type.is_timestamp()) {
      const bool is_ntz = left_->type.is(TypeId::timestamp_ntz) || right_->type.is(TypeId::timestamp_ntz);
      return difference("subtract_timestamps", is_ntz ? TypeId::timestamp_ntz : TypeId::timestamp, TypeId::day_time);
    }
    if (right_->type.is(TypeId::date) || (left_->type.is(TypeId::date) && right_->type.is(TypeId::string)))
      return difference("subtract_dates", TypeId::date, Type::interval(IntervalUnit::day, IntervalUnit::day));
    if (!left_->type.is(TypeId::date)) mismatch();
    return bind_other(site_, "date_sub", site_.args);
  }

  ExprPtr scale(bool divides) {
    if (!divides && !is_interval(left_->type)) std::swap(left_, right_);
    if (!is_interval(left_->type)) mismatch();
    const bool is_exact = left_->type.is_ansi_interval() && right_->type.is_numeric() && !right_->type.is_float();
    if (is_exact)
      right_ = cast_to(right_, Type::decimal(kMostDigits, as_decimal_type(right_->type).scale()));
    else
      coerce_argument(site_, 1, TypeId::float64);
    return call(divides ? "divide_interval" : "multiply_interval", left_->type.id(), site_.args);
  }

  ExprPtr quotient() {
    if (left_->type.is(TypeId::null)) left_ = cast_to(left_, right_->type);
    if (right_->type.is(TypeId::null)) right_ = cast_to(right_, left_->type);
    if (!are_like_intervals() || !left_->type.is_ansi_interval()) mismatch();
    return bind_other(site_, "div", {count_of(left_), count_of(right_)});
  }

  ExprPtr unary(std::string_view name) {
    const bool takes_calendar = name == "negative" || name == "positive";
    if (!(takes_calendar ? is_interval(left_->type) : left_->type.is_ansi_interval()))
      fail_argument_type(site_, 0, "NUMERIC or INTERVAL");
    if (name == "positive") return left_;
    if (name == "negative") return call("negate_interval", left_->type, site_.args);
    if (name == "abs") return call("abs_interval", left_->type, site_.args);
    return bind_other(site_, "signum", {count_of(left_)});
  }

 private:
  [[nodiscard]] ExprPtr call(const std::string& name, Type type, Exprs args) const {
    return make_call(is_try(site_.name) ? "try_" + name : name, std::move(type), std::move(args), is_try(site_.name));
  }

  /// Its months or microseconds.
  static ExprPtr count_of(const ExprPtr& interval) { return make_call("interval_count", TypeId::int64, {interval}); }

  [[nodiscard]] bool are_like_intervals() const {
    return is_interval(left_->type) && right_->type.is(left_->type.id());
  }

  ExprPtr combine(const std::string& name) {
    const Type type = unify(site_.args, site_.name);
    return call(name, type, site_.args);
  }

  ExprPtr difference(const std::string& name, const Type& operands, Type result) {
    coerce_argument(site_, 0, operands);
    coerce_argument(site_, 1, operands);
    return call(name, std::move(result), site_.args);
  }

  /// The left operand plus `step`. Null if that is no interval which it takes.
  ExprPtr move_by(const ExprPtr& step) {
    const Type type = left_->type;
    if (!is_interval(step->type) || (step->type.is(TypeId::year_month) && !is_datetime(type))) return nullptr;
    const bool has_hours = step->type.is(TypeId::day_time) && step->type.last_unit() != IntervalUnit::day;
    if (type.is(TypeId::date) && !has_hours) return call("move_date", type, {left_, step});
    if (!type.is_timestamp()) coerce_argument(site_, 0, TypeId::timestamp);
    const ExprPtr moved = call("move_timestamp", left_->type, {left_, step});
    return type.is(TypeId::string) ? cast_to(moved, type) : moved;
  }

  [[noreturn]] void mismatch() const {
    const bool promotes = left_->type.is(TypeId::string) ? is_datetime(right_->type)
                                                         : right_->type.is(TypeId::string) && is_datetime(left_->type);
    fail(promotes || left_->type == right_->type ? "DATATYPE_MISMATCH.BINARY_OP_WRONG_TYPE"
                                                 : "DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES",
         fmt::format("`{}` cannot be applied to {} and {}", site_.name, left_->type.sql(), right_->type.sql()));
  }

  CallSite& site_;
  ExprPtr& left_;
  ExprPtr& right_;
};

Interval widened(int32_t months) { return {months, 0, 0}; }
Interval widened(int64_t micros) { return day_time_interval(micros); }
Interval widened(Interval interval) { return interval; }

/// Calls make(T{}) with the physical type of the interval that is argument `index`.
template <class Make>
KernelMaker by_interval(std::size_t index, Make make) {
  return [=](const Expr& call, const Environment& environment) {
    const Type& type = call.args[index]->type;
    return (type.is(TypeId::year_month) ? make(int32_t{})
            : type.is(TypeId::day_time) ? make(int64_t{})
                                        : make(Interval{}))(call, environment);
  };
}

/// a + sign * b
template <class T>
T sum(T a, T b, int sign) {
  if constexpr (std::is_same_v<T, Interval>)
    return {sum(a.months, b.months, sign), sum(a.days, b.days, sign), sum(a.microseconds, b.microseconds, sign)};
  else
    return narrowed<T>(a + Int128{b} * sign, kIntervalOverflow);
}

template <class T>
T whole(double value) {
  return narrowed<T>(std::abs(value) < 1e30 ? static_cast<Int128>(value) : power_of_ten(30), kIntervalOverflow);
}

void check_divisor(bool is_zero) {
  if (is_zero) fail("INTERVAL_DIVIDED_BY_ZERO", "an interval is divided by zero; try_divide() gives null for that");
}

template <class T>
T scaled(T value, double factor, bool divides) {
  check_divisor(divides && factor == 0);
  const auto apply = [=](auto count) {
    return divides ? static_cast<double>(count) / factor : static_cast<double>(count) * factor;
  };
  if constexpr (std::is_same_v<T, Interval>) {
    const double days = apply(value.days);
    const double micros = apply(value.microseconds) + (days - std::trunc(days)) * kMicrosPerDay;
    return {whole<int32_t>(apply(value.months)), whole<int32_t>(days), whole<int64_t>(std::floor(micros + 0.5))};
  } else {
    return whole<T>(std::round(apply(value)));
  }
}

KernelMaker scaling(bool divides) {
  return by_interval(0, [divides]<class T>(T) -> KernelMaker {
    return [divides](const Expr& call, const Environment&) {
      const Type& factor_type = call.args[1]->type;
      if constexpr (std::is_integral_v<T>) {
        if (factor_type.is(TypeId::decimal))
          return row_kernel<T, Int128>(call.type, [divides, scale = factor_type.scale()](T value, Int128 factor) {
            check_divisor(divides && factor == 0);
            const Type to = Type::decimal(kMostDigits, 0);
            const auto result = divides ? divide_decimals({value}, {factor, scale}, to)
                                        : multiply_decimals({value}, {factor, scale}, to);
            return narrowed<T>(result.value_or(power_of_ten(kMostDigits)), kIntervalOverflow);
          });
      }
      return row_kernel<T, double>(call.type, [divides](T value, double by) { return scaled(value, by, divides); });
    };
  });
}

KernelMaker summing(int sign) {
  return by_interval(0, [sign]<class T>(T) { return each_row<T, T>([sign](T a, T b) { return sum(a, b, sign); }); });
}

int32_t move_date(int32_t days, Interval step) {
  if (step.microseconds != 0)
    fail("INVALID_INTERVAL_WITH_MICROSECONDS_ADDITION", "only whole days can be added to a date; cast it to TIMESTAMP");
  return checked_date((step.months == 0 ? days : add_months(days, step.months)) + step.days);
}

int64_t subtract_timestamps(const TimeZone& zone, int64_t a, int64_t b) {
  return narrowed<int64_t>(Int128{a} - b + (zone.offset_at(a) - zone.offset_at(b)) * kMicrosPerSecond);
}

}  // namespace

std::int64_t add_to_timestamp(std::int64_t instant, Interval interval, const TimeZone& zone) {
  const auto move = [&](auto days_after) {
    const WallTime time = zone.wall(instant);
    instant = zone.instant({days_after(time.days), time.micros}, zone.offset_at(instant));
  };
  if (interval.months != 0) move([&](int64_t days) { return add_months(days, interval.months); });
  if (interval.days != 0) move([&](int64_t days) { return days + interval.days; });
  return narrowed<int64_t>(Int128{instant} + interval.microseconds);
}

ExprPtr bind_temporal_arithmetic(CallSite& site) {
  if (std::ranges::none_of(site.args,
                           [](const ExprPtr& arg) { return is_datetime(arg->type) || is_interval(arg->type); }))
    return nullptr;
  Operation operation(site);
  const Function* const function = find_function(site.name);
  const std::string_view name = function != nullptr ? function->name : site.name;
  if (site.args.size() == 1) return operation.unary(name);
  if (name == "+" || name == "try_add") return operation.add();
  if (name == "-" || name == "try_subtract") return operation.subtract();
  if (name == "*" || name == "try_multiply") return operation.scale(false);
  if (name == "/" || name == "try_divide") return operation.scale(true);
  return name == "div" ? operation.quotient() : nullptr;
}

void add_temporal_arithmetic_functions(Functions& functions) {
  const auto add = [&functions](std::string_view name, std::size_t arity, KernelMaker kernel) {
    define(functions, {.usage = name,
                       .parameters = std::vector<Type>(arity),
                       .outcome = Outcome::value_or_tried,
                       .kernel = std::move(kernel)});
  };
  add("add_intervals", 2, summing(1));
  add("subtract_intervals", 2, summing(-1));
  add("multiply_interval", 2, scaling(false));
  add("divide_interval", 2, scaling(true));
  add("negate_interval", 1,
      by_interval(0, []<class T>(T) { return each_row<T>([](T value) { return sum(T{}, value, -1); }); }));
  add("abs_interval", 1, by_interval(0, []<class T>(T) -> KernelMaker {
        if constexpr (std::is_integral_v<T>)
          return each_row<T>([](T value) { return narrowed<T>(value < 0 ? -Int128{value} : value); });
        return nullptr;
      }));
  add("interval_count", 1, by_interval(0, []<class T>(T) -> KernelMaker {
        if constexpr (std::is_integral_v<T>) return each_row<T>([](T value) { return int64_t{value}; });
        return nullptr;
      }));
  add("move_date", 2, by_interval(1, []<class T>(T) {
        return each_row<int32_t, T>([](int32_t days, T step) { return move_date(days, widened(step)); });
      }));
  add("move_timestamp", 2, by_interval(1, []<class T>(T) {
        return each_row_in_zone<int64_t, T>([](const TimeZone& zone, int64_t instant, T step) {
          return add_to_timestamp(instant, widened(step), zone);
        });
      }));
  add("subtract_dates", 2, each_row<int32_t, int32_t>([](int64_t a, int64_t b) { return micros_of({a - b, 0}); }));
  add("subtract_timestamps", 2, each_row_in_zone<int64_t, int64_t>(subtract_timestamps));
}

}  // namespace sluice::sql
