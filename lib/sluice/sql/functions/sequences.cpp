// Arrays of evenly spaced integers, dates and timestamps.
#include <fmt/format.h>

#include <algorithm>

#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/functions/argument_checks.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/functions/lists.hpp"
#include "sluice/sql/types/error.hpp"
#include "sluice/sql/types/time_zone.hpp"

namespace sluice::sql {
namespace {

ExprPtr bind_sequence(CallSite& site) {
  const Type step = site.args.back()->type;
  const bool by_interval = site.args.size() == 3 && (step.is_ansi_interval() || step.is(TypeId::interval));
  const std::span<ExprPtr> alike = std::span(site.args).first(site.args.size() - (by_interval ? 1 : 0));
  std::optional<Type> type = Type();
  for (const ExprPtr& arg : alike) type = type ? common_type(*type, arg->type) : type;
  const bool is_time = type && (type->is(TypeId::date) || type->is_timestamp());
  if (!type || !(is_time ? alike.size() == 2 : type->is_integer() && !by_interval))
    fail_mismatch(site, "SEQUENCE_WRONG_INPUT_TYPES",
                  "it takes integers with an integer step, or dates or timestamps with an interval");
  for (ExprPtr& arg : alike) arg = cast_to(arg, *type);
  return make_call(site.name, Type::array(*type, false), site.args);
}

/// How many steps fit, counting the start.
std::uint32_t length_of(Int128 start, Int128 stop, Int128 step, const VectorBuilder& elements) {
  if (start == stop) return 1;
  if (step == 0 || (step > 0) != (stop > start))
    fail("ILLEGAL_SEQUENCE_BOUNDARIES", fmt::format("a sequence cannot go from {} to {} by {}", start, stop, step));
  const Int128 length = (stop - start) / step + 1;
  check_element_count(length + elements.size());
  return static_cast<std::uint32_t>(length);
}

void add_integers(VectorBuilder& elements, std::int64_t start, std::int64_t stop, std::int64_t step) {
  const std::uint32_t length = length_of(start, stop, step, elements);
  with_physical(elements.type().physical(), [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>)
      for (std::uint32_t i = 0; i < length; ++i) elements.add(static_cast<T>(start + Int128{i} * step));
  });
}

/// Each is the start plus a multiple of the step, so that a short month does not pull the later ones back.
void add_times(VectorBuilder& elements, std::int64_t start, std::int64_t stop, Interval step, const TimeZone& zone) {
  constexpr std::int64_t kDaysInShortestMonth = 28;
  const bool of_dates = elements.type().is(TypeId::date);
  if (of_dates && step.months == 0 && step.days == 0)
    fail("ILLEGAL_SEQUENCE_BOUNDARIES", "a sequence of dates needs a step of at least a day");
  if (of_dates && step.months == 0 && step.microseconds == 0) return add_integers(elements, start, stop, step.days);
  if (of_dates) {
    start = zone.from_date(static_cast<std::int32_t>(start));
    stop = zone.from_date(static_cast<std::int32_t>(stop));
  }
  const Int128 least_step = Int128{step.months * kDaysInShortestMonth + step.days} * kMicrosPerDay + step.microseconds;
  // A day that the clocks shorten can make room for one more.
  const std::int64_t most = length_of(start, stop, least_step, elements) + (start == stop ? 0 : 1);
  const WallTime wall = zone.wall(start);
  for (std::int64_t i = 0; i < most; ++i) {
    const std::int64_t day = add_months(wall.days, static_cast<std::int32_t>(i * step.months)) + i * step.days;
    const std::optional<std::int64_t> moved = zone.try_instant({day, wall.micros}, zone.offset_at(start));
    const Int128 time = moved.value_or(0) + Int128{i} * step.microseconds;
    if (!moved || (least_step > 0 ? time > stop : time < stop)) break;
    const auto instant = static_cast<std::int64_t>(time);
    of_dates ? elements.add(zone.to_date(instant)) : elements.add(instant);
  }
}

Interval interval_of(const Value& step, const Type& type) {
  if (type.is(TypeId::interval)) return step.interval();
  if (type.is(TypeId::year_month)) return {static_cast<std::int32_t>(step.integer()), 0, 0};
  return {0, static_cast<std::int32_t>(step.integer() / kMicrosPerDay), step.integer() % kMicrosPerDay};
}

Evaluator compile_sequence(const Expr& call, const Compiler& compiler) {
  const TimeZone zone =
      call.type.child().is(TypeId::timestamp_ntz) ? TimeZone() : TimeZone(compiler.environment().time_zone);
  return compiler.apply(call, [type = call.type, zone](Arguments args, std::size_t rows) {
    VectorBuilder out(type, rows);
    for (std::size_t row = 0; row < rows; ++row) {
      if (std::ranges::any_of(args, [row](const VectorPtr& arg) { return arg->is_null(row); })) {
        out.add_null();
        continue;
      }
      const std::int64_t start = value_at(*args[0], row).integer();
      const std::int64_t stop = value_at(*args[1], row).integer();
      const std::int32_t direction = start <= stop ? 1 : -1;
      const Value step = args.size() == 3 ? value_at(*args[2], row) : Value();
      if (type.child().is_integer())
        add_integers(out.child(), start, stop, step.is_null() ? direction : step.integer());
      else
        add_times(out.child(), start, stop,
                  step.is_null() ? Interval{0, direction, 0} : interval_of(step, args[2]->type), zone);
      out.close_nested();
    }
    return out.finish();
  });
}

}  // namespace

void add_sequence_functions(Functions& functions) {
  add_nested(functions, "sequence(start, stop[, step])", "Integers, dates or timestamps from start to stop inclusive.",
             2, 3, bind_sequence, {}, Traits::strict)
      .compile = compile_sequence;
}

}  // namespace sluice::sql
