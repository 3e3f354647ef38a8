#include "sluice/sql/functions/time_windows.hpp"

#include <fmt/format.h>

#include <limits>

#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/functions/argument_checks.hpp"
#include "sluice/sql/functions/lists.hpp"
#include "sluice/sql/functions/scalar.hpp"
#include "sluice/sql/types/calendar.hpp"
#include "sluice/sql/types/interval_text.hpp"

namespace sluice::sql {
namespace {

std::int64_t bounded_micros(Int128 micros) {
  using Limits = std::numeric_limits<std::int64_t>;
  return static_cast<std::int64_t>(std::clamp<Int128>(micros, Limits::min(), Limits::max()));
}

Type window_type(const Type& time) { return Type::structure({{"start", time}, {"end", time}}); }

bool is_window_type(const Type& type) {
  return type.is(TypeId::structure) && type.fields().size() == 2 && type.child().is_timestamp() &&
         type == window_type(type.child());
}

ExprPtr window_field(const ExprPtr& window, int position) {
  return make_call("get_field", window->type.child(), {window}, false, Value::of_integer(position));
}

ExprPtr bind_window_time(CallSite& site) {
  if (!is_window_type(site.args[0]->type)) fail_argument_type(site, 0, "STRUCT<start: TIMESTAMP, end: TIMESTAMP>");
  return make_call("window_time", site.args[0]->type.child(), {site.args[0]}, true);
}

/// A window stands for its last microsecond, so that windows can be gathered into longer ones.
ExprPtr time_to_window(CallSite& site) {
  if (is_window_type(site.args[0]->type)) return bind_window_time(site);
  if (!site.args[0]->type.is_timestamp()) coerce_argument(site, 0, TypeId::timestamp);
  return site.args[0];
}

std::int64_t duration_argument(const CallSite& site, std::size_t index) {
  const Type& type = site.args[index]->type;
  if (!type.is(TypeId::string) && !type.is_integer() && !type.is(TypeId::day_time))
    fail_argument_type(site, index, "STRING");
  const Value given = constant_argument(site, index);
  if (given.is_null()) fail_mismatch(site, "UNEXPECTED_NULL", "a duration cannot be null");
  if (!type.is(TypeId::string)) return given.integer();
  const std::optional<Interval> interval = parse_interval(given.text());
  if (!interval) fail("CANNOT_PARSE_INTERVAL", fmt::format("'{}' is no duration, as '10 minutes' is", given.text()));
  if (interval->months != 0)
    fail_mismatch(site, "VALUE_OUT_OF_RANGE",
                  fmt::format("months differ in length, so give '{}' in days", given.text()));
  return bounded_micros(Int128{interval->days} * kMicrosPerDay + interval->microseconds);
}

ExprPtr bind_time_window(CallSite& site) {
  const ExprPtr time = time_to_window(site);
  const std::int64_t length = duration_argument(site, 1);
  const std::int64_t slide = site.args.size() > 2 ? duration_argument(site, 2) : length;
  const std::int64_t offset = site.args.size() > 3 ? duration_argument(site, 3) : 0;
  if (length <= 0 || slide <= 0) fail_mismatch(site, "VALUE_OUT_OF_RANGE", "its length and slide must be positive");
  if (slide > length) fail_mismatch(site, "PARAMETER_CONSTRAINT_VIOLATION", "its slide cannot exceed its length");
  if (offset >= slide || offset <= -slide)
    fail_mismatch(site, "PARAMETER_CONSTRAINT_VIOLATION", "its start time must be shorter than its slide");
  return make_call("window", window_type(time->type), {time}, false, spacing_value({length, slide, offset}));
}

ExprPtr bind_session_window(CallSite& site) {
  const ExprPtr time = time_to_window(site);
  ExprPtr gap = site.args[1];
  if (gap->type.is(TypeId::string))
    gap = cast_to(gap, TypeId::interval);
  else if (!gap->type.is(TypeId::interval) && !gap->type.is_ansi_interval())
    fail_argument_type(site, 1, "STRING or INTERVAL");
  return make_call("session_window", window_type(time->type), {time, bind_other(site, "+", {time, gap})});
}

/// Neighbouring rows are mostly in one window, which spares the division.
class LatestStart {
 public:
  explicit LatestStart(const Expr& call) : spacing_(spacing_of(call)), start_(spacing_.offset) {}

  std::int64_t operator()(std::int64_t time) {
    const auto past = static_cast<std::uint64_t>(time) - static_cast<std::uint64_t>(start_);
    if (time >= start_ && past < static_cast<std::uint64_t>(spacing_.slide)) return start_;
    std::int64_t rest = time % spacing_.slide;
    if (rest < 0) rest += spacing_.slide;
    rest -= spacing_.offset < 0 ? spacing_.offset + spacing_.slide : spacing_.offset;
    if (rest < 0) rest += spacing_.slide;
    return start_ = bounded_micros(Int128{time} - rest);
  }

 private:
  WindowSpacing spacing_;
  std::int64_t start_;
};

Evaluator compile_window_start(const Expr& call, const Compiler& compiler) {
  return compiler.apply(call, row_kernel<std::int64_t>(call.type, LatestStart(call)));
}

Evaluator compile_window_starts(const Expr& call, const Compiler& compiler) {
  const auto starts_of = [type = call.type, spacing = spacing_of(call), latest = LatestStart(call)](
                             Arguments args, std::size_t rows) mutable -> VectorPtr {
    const Int128 most = Int128{(spacing.length - 1) / spacing.slide + 1} * rows;
    check_element_count(most);
    const NewVector lists = strict_result(type, args, rows);
    const NewVector starts = make_vector(type.child(), static_cast<std::size_t>(most));
    auto* const out = starts->values<std::int64_t>();
    std::uint32_t count = 0;
    for (std::size_t row = 0; row < rows; ++row) {
      const std::uint32_t first = count;
      if (!lists->is_null(row)) {
        const auto time = args[0]->at<std::int64_t>(row);
        for (Int128 start = latest(time); start + spacing.length > time; start -= spacing.slide)
          out[count++] = bounded_micros(start);
      }
      lists->values<ListEntry>()[row] = {first, count - first};
    }
    starts->size = count;
    lists->children = {starts};
    return lists;
  };
  return compiler.apply(call, starts_of);
}

Kernel shifting(const Type& type, std::int64_t shift) {
  return row_kernel<std::int64_t>(type, [shift](std::int64_t time) { return bounded_micros(Int128{time} + shift); });
}

Evaluator compile_window_from(const Expr& call, const Compiler& compiler) {
  return compiler.apply(call,
                        [type = call.type, end = shifting(call.type.child(), spacing_of(call).length)](
                            Arguments args, std::size_t rows) -> VectorPtr {
                          return make_struct(type, std::vector{args[0], end(args, rows)}, rows);
                        });
}

Evaluator compile_session_window(const Expr& call, const Compiler& compiler) {
  return compiler.apply(call, [type = call.type](Arguments args, std::size_t rows) -> VectorPtr {
    return make_struct(type, args, rows);
  });
}

Evaluator compile_window_time(const Expr& call, const Compiler& compiler) {
  return compiler.apply(call, [before = shifting(call.type, -1)](Arguments args, std::size_t rows) {
    return before(std::vector{field_of(args[0], 1)}, rows);
  });
}

Evaluator compile_shifted_micros(const Expr& call, const Compiler& compiler) {
  if (call.value.integer() != 0) return compiler.apply(call, shifting(call.type, call.value.integer()));
  return compiler.apply(call, [](Arguments args, std::size_t /*rows*/) -> VectorPtr {
    const NewVector micros = alias(args[0]);
    micros->type = TypeId::int64;
    return micros;
  });
}

}  // namespace

WindowSpacing spacing_of(const Expr& call) {
  const Value::List& parts = call.value.list();
  return {parts[0].integer(), parts[1].integer(), parts[2].integer()};
}

Value spacing_value(const WindowSpacing& spacing) {
  return Value::of_list(
      {Value::of_integer(spacing.length), Value::of_integer(spacing.slide), Value::of_integer(spacing.offset)});
}

ExprPtr window_start(const ExprPtr& window) { return window_field(window, 0); }
ExprPtr window_end(const ExprPtr& window) { return window_field(window, 1); }

ExprPtr shifted_micros(const ExprPtr& time, std::int64_t shift) {
  return make_call("shifted_micros", TypeId::int64, {time}, false, Value::of_integer(shift));
}

void add_time_window_functions(Functions& functions) {
  const auto add = [&functions](Function function, Evaluator (*compile)(const Expr&, const Compiler&)) {
    function.compile = compile;
    function.infallible = function.name != "window_starts";
    functions.push_back(std::move(function));
  };
  functions.push_back(
      rewritten("window(time, length[, slide[, start_time]])",
                "The start and end of each window that holds the time, with a copy of the row for each.", 2, 4,
                bind_time_window));
  add(rewritten("session_window(time, gap)",
                "From the time until the gap has passed. Grouping by it merges the sessions that touch.", 2, 2,
                bind_session_window),
      compile_session_window);
  add(rewritten("window_time(window)", "A window's last microsecond.", 1, 1, bind_window_time), compile_window_time);
  add({.name = "window_start"}, compile_window_start);
  add({.name = "window_starts"}, compile_window_starts);
  add({.name = "window_from"}, compile_window_from);
  add({.name = "shifted_micros"}, compile_shifted_micros);
}

}  // namespace sluice::sql
