// Counts, sums and averages.
#include <array>
#include <limits>

#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/functions/aggregate_parts.hpp"
#include "sluice/sql/functions/argument_checks.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/types/decimal.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

// With few groups, a row's total has often just been stored by the row before. So each group gets several totals for
// the length of a batch, which the rows take turns at.
constexpr std::size_t kLanes = 4;

constexpr std::size_t kLeastLaneRows = 512;
// So many integers of so many bits cannot overflow a lane.
constexpr std::size_t kMostLaneRows = std::size_t{1} << 15U;
constexpr unsigned kLaneValueBits = 48;

bool suits_lanes(std::size_t groups, std::size_t rows) {
  return groups <= kFewGroups && rows >= kLeastLaneRows && rows <= kMostLaneRows;
}

template <class Total, class ValueOf>
std::array<Total, kFewGroups> total_in_lanes(const std::uint32_t* groups, std::size_t rows, ValueOf value_of) {
  std::array<std::array<Total, kFewGroups>, kLanes> lanes{};
  std::size_t row = 0;
  for (; row + kLanes <= rows; row += kLanes)
    for (std::size_t lane = 0; lane < kLanes; ++lane) lanes[lane][groups[row + lane]] += value_of(row + lane);
  for (; row < rows; ++row) lanes[0][groups[row]] += value_of(row);
  for (std::size_t lane = 1; lane < kLanes; ++lane)
    for (std::size_t group = 0; group < kFewGroups; ++group) lanes[0][group] += lanes[lane][group];
  return lanes[0];
}

class Count final : public SlidingAggregator {
 public:
  [[nodiscard]] std::vector<Type> state_types() const override { return {TypeId::int64}; }
  void resize(std::size_t count) override { counts_.resize(count); }

  void add(const std::uint32_t* groups, Arguments args, std::size_t rows) override {
    if (std::ranges::none_of(args, [](const VectorPtr& arg) { return arg->nulls != nullptr; }))
      return add_rows(groups, rows);
    const PresentRows present(groups, args, rows);
    add_rows(present.groups, present.size);
  }

  void merge(const std::uint32_t* groups, Arguments states, std::size_t rows) override {
    const PresentRows present(groups, states, rows);
    const auto* const counts = present.values<std::int64_t>();
    for (std::size_t row = 0; row < present.size; ++row) counts_[present.group(row)] += counts[row];
  }

  void slide(std::span<const GroupRun> runs) override { slide_states(counts_, runs, std::int64_t{0}, std::plus()); }

  void states(std::size_t first, std::size_t count, std::vector<VectorPtr>& out) override {
    out.push_back(results(first, count));
  }
  [[nodiscard]] VectorPtr results(std::size_t first, std::size_t count) override {
    return vector_from(TypeId::int64, counts_, first, count);
  }
  [[nodiscard]] std::size_t bytes() const override { return counts_.capacity() * sizeof(std::int64_t); }

  [[nodiscard]] std::int64_t operator[](std::size_t group) const { return counts_[group]; }

  void add_rows(const std::uint32_t* groups, std::size_t rows) {
    if (rows == 0) return;
    std::int64_t* const counts = counts_.data();
    if (groups == nullptr) {
      counts[0] += static_cast<std::int64_t>(rows);
    } else if (suits_lanes(counts_.size(), rows)) {
      const auto totals = total_in_lanes<std::int64_t>(groups, rows, [](std::size_t) { return 1; });
      for (std::size_t group = 0; group < counts_.size(); ++group) counts[group] += totals[group];
    } else {
      for (const std::uint32_t group : Selection(groups, rows)) ++counts[group];
    }
  }

 private:
  std::vector<std::int64_t> counts_;
};

[[noreturn]] void fail_overflow(const Type& type) {
  fail(type.is_ansi_interval() ? "INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION" : "ARITHMETIC_OVERFLOW",
       "a sum or average overflows " + type.sql() + "; try_sum and try_avg give NULL instead");
}

/// The greatest magnitude of a type that is held as an integer.
Int128 greatest_of(const Type& type) {
  if (type.is(TypeId::decimal)) return power_of_ten(type.precision()) - 1;
  return type.is(TypeId::year_month) ? std::numeric_limits<std::int32_t>::max()
                                     : std::numeric_limits<std::int64_t>::max();
}

/// sum, avg and their try_ forms. A state is the total, and for an average the count.
template <class Total>
class Sum final : public SlidingAggregator {
 public:
  explicit Sum(const Expr& call)
      : input_(call.args[0]->type),
        result_(call.type),
        averages_(call.name.ends_with("avg")),
        forgives_(call.name.starts_with("try_")) {}

  [[nodiscard]] std::vector<Type> state_types() const override {
    if (averages_) return {total_type(), TypeId::int64};
    return {total_type()};
  }

  void resize(std::size_t count) override {
    totals_.resize(count);
    averages_ ? counts_.resize(count) : empty_.resize(count);
  }

  void add(const std::uint32_t* groups, Arguments args, std::size_t rows) override {
    const PresentRows present(groups, args, rows);
    if constexpr (kIsReal) {
      accumulate<double>(present);
    } else if (input_.physical() == Physical::int32) {
      accumulate<std::int32_t>(present);
    } else if (input_.physical() == Physical::int64) {
      accumulate<std::int64_t>(present);
    } else {
      accumulate<Total>(present);
    }
    averages_ ? counts_.add_rows(present.groups, present.size) : empty_.fill(present);
  }

  void merge(const std::uint32_t* groups, Arguments states, std::size_t rows) override {
    const PresentRows present(groups, states.first(1), rows);
    accumulate<Total>(present);
    averages_ ? counts_.merge(groups, states.last(1), rows) : empty_.fill(present);
  }

  void slide(std::span<const GroupRun> runs) override {
    slide_states(totals_, runs, Total{}, [this](Total a, Total b) { return plus(a, b); });
    averages_ ? counts_.slide(runs) : empty_.slide(runs);
  }

  void states(std::size_t first, std::size_t count, std::vector<VectorPtr>& out) override {
    const NewVector totals = vector_from(total_type(), totals_, first, count);
    out.push_back(totals);
    averages_ ? counts_.states(first, count, out) : empty_.set_nulls(first, *totals);
  }

  [[nodiscard]] VectorPtr results(std::size_t first, std::size_t count) override {
    const NewVector out = make_vector(result_, count);
    if (!averages_) empty_.set_nulls(first, *out);
    if (result_.physical() == Physical::float64) {
      finish_reals(first, *out);
    } else if constexpr (!kIsReal) {
      if (result_.physical() == Physical::int32) finish_exact<std::int32_t>(first, *out);
      if (result_.physical() == Physical::int64) finish_exact<std::int64_t>(first, *out);
      if (result_.physical() == Physical::int128) finish_exact<Int128>(first, *out);
    }
    return out;
  }

  [[nodiscard]] std::size_t bytes() const override {
    return totals_.capacity() * (sizeof(Total) + 1) + counts_.bytes();
  }

 private:
  static constexpr bool kIsReal = std::is_same_v<Total, double>;
  static constexpr bool kIsWide = std::is_same_v<Total, Int128>;
  /// What a forgiven total stays at once it has overflowed. Such totals are wide, and no decimal has this value.
  static constexpr Int128 kOverflowed = static_cast<Int128>(UInt128{1} << 127U);

  static Type total_type() {
    return kIsWide ? Type::decimal(kMostDigits, 0) : Type(kIsReal ? TypeId::float64 : TypeId::int64);
  }

  template <bool kMayForgive = true>
  [[nodiscard]] Total plus(Total a, Total b) const {
    if constexpr (kIsReal) {
      return a + b;
    } else {
      Total sum = 0;
      const bool overflows = __builtin_add_overflow(a, b, &sum);
      if constexpr (kIsWide && kMayForgive)
        if (forgives_ && (overflows || a == kOverflowed || b == kOverflowed)) return kOverflowed;
      if (overflows) [[unlikely]]
        fail_overflow(result_);
      return sum;
    }
  }

  template <class In>
  void accumulate(const PresentRows& present) {
    const In* const values = present.values<In>();
    const std::uint32_t* const groups = present.groups;
    const std::size_t rows = present.size;
    Total* const totals = totals_.data();
    if (rows == 0) return;
    if (forgives_) {
      for (std::size_t row = 0; row < rows; ++row)
        totals[present.group(row)] = plus(totals[present.group(row)], values[row]);
    } else if (groups == nullptr) {
      totals[0] = total_of(totals[0], values, rows);
    } else if (!suits_lanes(totals_.size(), rows) || !accumulate_in_lanes(groups, values, rows)) {
      for (std::size_t row = 0; row < rows; ++row) totals[groups[row]] = plus<false>(totals[groups[row]], values[row]);
    }
  }

  template <class In>
  [[nodiscard]] Total total_of(Total total, const In* values, std::size_t rows) const {
    std::size_t row = 0;
    if (kIsReal && rows >= kLeastLaneRows) {
      std::array<Total, 2 * kLanes> lanes{};
      for (; row + lanes.size() <= rows; row += lanes.size())
        for (std::size_t lane = 0; lane < lanes.size(); ++lane) lanes[lane] += values[row + lane];
      for (const Total lane : lanes) total += lane;
    }
    for (; row < rows; ++row) total = plus<false>(total, values[row]);
    return total;
  }

  /// Does nothing, and returns false, if a value is too large for a lane.
  template <class In>
  bool accumulate_in_lanes(const std::uint32_t* groups, const In* values, std::size_t rows) {
    using Lane = std::conditional_t<kIsReal, double, std::uint64_t>;
    using Bits = std::conditional_t<std::is_same_v<In, Int128>, UInt128, std::uint64_t>;
    Bits magnitudes = 0;
    const auto totals = total_in_lanes<Lane>(groups, rows, [&](std::size_t row) {
      if constexpr (!kIsReal && sizeof(In) > sizeof(std::int32_t))
        magnitudes |= static_cast<Bits>(values[row]) + (Bits{1} << (kLaneValueBits - 1));
      return static_cast<Lane>(values[row]);
    });
    if (magnitudes >> kLaneValueBits != 0) return false;
    using Signed = std::conditional_t<kIsReal, double, std::int64_t>;
    for (std::size_t group = 0; group < totals_.size(); ++group)
      totals_[group] = plus<false>(totals_[group], static_cast<Signed>(totals[group]));
    return true;
  }

  void finish_reals(std::size_t first, Vector& out) const {
    for (std::size_t row = 0; row < out.size; ++row) {
      const std::int64_t count = averages_ ? counts_[first + row] : 1;
      if (count == 0) out.set_null(row);
      out.values<double>()[row] =
          static_cast<double>(totals_[first + row]) / static_cast<double>(std::max<std::int64_t>(count, 1));
    }
  }

  template <class Out>
  void finish_exact(std::size_t first, Vector& out) const {
    const bool is_decimal = result_.is(TypeId::decimal);
    const Int128 greatest = greatest_of(result_);
    const Int128 least = is_decimal ? -greatest : -greatest - 1;
    const Int128 factor = is_decimal ? power_of_ten(result_.scale() - input_.scale()) : 1;
    for (std::size_t row = 0; row < out.size; ++row) {
      Int128 value = totals_[first + row];
      if (averages_ && counts_[first + row] == 0)
        out.set_null(row);
      else if (averages_ && value != kOverflowed && (is_decimal || (value >= least && value <= greatest)))
        value = average(value, counts_[first + row], factor);
      if (value < least || value > greatest) [[unlikely]] {
        if (!forgives_ && averages_ && is_decimal) fail_decimal_range("an average", result_);
        if (!forgives_) fail_overflow(result_);
        out.set_null(row);
        value = 0;
      }
      out.values<Out>()[row] = static_cast<Out>(value);
    }
  }

  /// total * factor / count, rounded half up.
  static Int128 average(Int128 total, std::int64_t count, Int128 factor) {
    const Int128 rest = total % count * factor;
    const Int128 fraction = (2 * rest + (rest < 0 ? -count : count)) / (Int128{2} * count);
    Int128 result = 0;
    const bool overflows =
        __builtin_mul_overflow(total / count, factor, &result) || __builtin_add_overflow(result, fraction, &result);
    return overflows ? kOverflowed : result;
  }

  Type input_;
  Type result_;
  bool averages_;
  bool forgives_;
  std::vector<Total> totals_;
  Count counts_;
  EmptyGroups empty_;
};

std::unique_ptr<Aggregator> make_sum(const Expr& call, const Environment& /*environment*/) {
  if (call.args[0]->type.is_float()) return std::make_unique<Sum<double>>(call);
  if (call.name == "sum" && call.type.physical() != Physical::int128) return std::make_unique<Sum<std::int64_t>>(call);
  return std::make_unique<Sum<Int128>>(call);
}

std::unique_ptr<Aggregator> make_count(const Expr& /*call*/, const Environment& /*environment*/) {
  return std::make_unique<Count>();
}

/// Leaves the argument with a type that Sum adds, and returns that.
Type coerce_addend(CallSite& site, std::size_t index = 0) {
  const Type type = site.args[index]->type;
  if (type.is(TypeId::int8) || type.is(TypeId::int16))
    coerce_argument(site, index, TypeId::int32);
  else if (type.is_float() || type.is(TypeId::string) || type.is(TypeId::null))
    coerce_argument(site, index, TypeId::float64);
  else if (!type.is_numeric() && !type.is_ansi_interval())
    fail_argument_type(site, index, "NUMERIC or ANSI INTERVAL");
  return site.args[index]->type;
}

ExprPtr bind_sum(CallSite& site) {
  const Type type = coerce_addend(site);
  if (type.is(TypeId::decimal))
    return typed_call(site, Type::decimal(std::min(type.precision() + 10, kMostDigits), type.scale()));
  return typed_call(site, type.is_integer() ? TypeId::int64 : type);
}

ExprPtr bind_average(CallSite& site) {
  if (site.args[0]->type.is(TypeId::timestamp)) site.args[0] = cast_to(site.args[0], TypeId::float64);
  const Type type = coerce_addend(site);
  if (type.is(TypeId::decimal))
    return typed_call(
        site, Type::decimal(std::min(type.precision() + 4, kMostDigits), std::min(type.scale() + 4, kMostDigits)));
  return typed_call(site, type.is_ansi_interval() ? type.id() : TypeId::float64);
}

ExprPtr bind_count(CallSite& site) { return typed_call(site, TypeId::int64, false); }

ExprPtr value_if(CallSite& site, const ExprPtr& condition, const ExprPtr& value) {
  return bind_call("if", {condition, value, literal(value->type, {})}, site.environment);
}

ExprPtr bind_count_if(CallSite& site) {
  coerce_argument(site, 0, TypeId::boolean);
  return bind_call("count", {value_if(site, site.args[0], boolean_literal(true))}, site.environment);
}

void coerce_pair(CallSite& site) {
  for (std::size_t i = 0; i < 2; ++i)
    if (!site.args[i]->type.is_numeric()) coerce_argument(site, i, TypeId::float64);
}

ExprPtr bind_pair_count(CallSite& site) {
  coerce_pair(site);
  return bind_call("count", site.args, site.environment);
}

auto bind_pair_average(std::size_t averaged) {
  return [averaged](CallSite& site) {
    coerce_pair(site);
    const ExprPtr paired = bind_call("isnotnull", {site.args[1 - averaged]}, site.environment);
    return bind_call("avg", {value_if(site, paired, site.args[averaged])}, site.environment);
  };
}

}  // namespace

void add_sum_functions(Functions& functions) {
  add_aggregate(functions, "count(* | value, ...)", "The number of rows, or of those in which no value is null.", 0,
                kAnyNumber, bind_count, make_count);
  add_aggregate(functions, "count_if(condition)", "The number of rows for which it is true.", 1, 1, bind_count_if, {});
  add_aggregate(functions, "sum(value)", "The sum of numbers or intervals.", 1, 1, bind_sum, make_sum);
  add_aggregate(functions, "try_sum(value)", "As sum, but null on overflow.", 1, 1, bind_sum, make_sum);
  add_aggregate(functions, "avg(value)", "The mean of numbers or intervals.", 1, 1, bind_average, make_sum).aliases = {
      "mean"};
  add_aggregate(functions, "try_avg(value)", "As avg, but null on overflow.", 1, 1, bind_average, make_sum);
  add_aggregate(functions, "regr_count(y, x)", "The number of pairs without a null.", 2, 2, bind_pair_count, {});
  add_aggregate(functions, "regr_avgx(y, x)", "The mean x of the pairs without a null.", 2, 2, bind_pair_average(1),
                {});
  add_aggregate(functions, "regr_avgy(y, x)", "The mean y of the pairs without a null.", 2, 2, bind_pair_average(0),
                {});
}

}  // namespace sluice::sql
