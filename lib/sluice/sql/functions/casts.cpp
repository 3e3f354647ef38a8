// CAST and TRY_CAST, and the functions that are named for types.
#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/functions/loops.hpp"
#include "sluice/sql/functions/operands.hpp"
#include "sluice/sql/functions/row_kernel.hpp"
#include "sluice/sql/functions/value_text.hpp"
#include "sluice/sql/types/decimal.hpp"
#include "sluice/sql/types/error.hpp"
#include "sluice/sql/types/interval_text.hpp"
#include "sluice/sql/types/number_text.hpp"

namespace sluice::sql {
namespace {

using Exact = std::optional<Int128>;
using Real = std::optional<double>;

constexpr int kMicrosScale = 6;
constexpr std::size_t kMostQuotedBytes = 200;

int scale_of(const Type& type) { return type.is(TypeId::decimal) ? type.scale() : 0; }

/// Every value times 10^digits, where that cannot overflow.
void scale_up(const Vector& in, Vector& out, int digits) {
  const auto loop = [&]<class In, class Out>(In, Out) {
    const auto factor = static_cast<Wrapping<Out>>(power_of_ten(digits));
    if (digits == 0) return tight_loop<In, Out>(in, out, [](In value) { return value; });
    return tight_loop<In, Out>(in, out, [factor](In value) { return static_cast<Wrapping<Out>>(value) * factor; });
  };
  const bool wide = out.type.physical() == Physical::int128;
  if (in.type.physical() == Physical::int128)
    loop(Int128{}, Int128{});
  else if (in.type.physical() == Physical::int64)
    wide ? loop(std::int64_t{}, Int128{}) : loop(std::int64_t{}, std::int64_t{});
  else
    wide ? loop(std::int32_t{}, Int128{}) : loop(std::int32_t{}, std::int64_t{});
}

/// The common casts between numbers. False if this is not one of them, or if some row needs care.
bool cast_quickly(const Vector& in, Vector& out) {
  using std::int32_t, std::int64_t;
  const Type& from = in.type;
  const Type& to = out.type;
  const auto same = [](auto value) { return value; };
  if (!from.is_numeric() || width_of(from.physical()) < sizeof(int32_t)) return false;
  if (to.is(TypeId::float64)) {
    if (from.is(TypeId::float32)) return tight_loop<float, double>(in, out, same);
    if (from.is(TypeId::int32)) return tight_loop<int32_t, double>(in, out, same);
    if (from.is(TypeId::int64)) return tight_loop<int64_t, double>(in, out, same);
    if (from.scale() > kMostShortDigits) return false;
    const auto divide = [unit = static_cast<double>(power_of_ten(from.scale()))](auto value, auto& doubt) {
      constexpr int64_t kExact = int64_t{1} << std::numeric_limits<double>::digits;
      doubt |= (value > kExact) | (value < -kExact);
      return static_cast<double>(static_cast<int64_t>(value)) / unit;
    };
    return from.physical() == Physical::int64 ? tight_loop<int64_t, double>(in, out, divide)
                                              : tight_loop<Int128, double>(in, out, divide);
  }
  if (from.is(TypeId::int64) && to.is(TypeId::int32)) {
    return tight_loop<int64_t, int32_t>(in, out, [](int64_t value, auto& doubt) {
      doubt |= value != static_cast<int32_t>(value);
      return value;
    });
  }
  const int digits = scale_of(to) - scale_of(from);
  if (is_lossless(from, to)) {
    scale_up(in, out, digits);
    return true;
  }
  if (!to.is(TypeId::decimal) || digits < 0 || from.physical() != Physical::int64 || to.physical() != Physical::int64)
    return false;
  const auto factor = static_cast<std::uint64_t>(power_of_ten(digits));
  const auto limit = static_cast<int64_t>(power_of_ten(to.precision() - digits));
  return tight_loop<int64_t, int64_t>(in, out, [factor, limit](int64_t value, auto& doubt) {
    doubt |= (value >= limit) | (value <= -limit);
    return static_cast<std::uint64_t>(value) * factor;
  });
}

/// Towards zero. As in Java, 2^63 passes for the greatest BIGINT.
Exact truncated(double value, const Type& to) {
  return std::abs(value) <= 0x1p63 ? if_held(saturated(value), to) : std::nullopt;
}

double seconds_of(Int128 micros) { return static_cast<double>(static_cast<std::int64_t>(micros)) / kMicrosPerSecond; }

/// Casts vectors that are flat or have one row. It holds what does not depend on the types.
class Caster {
 public:
  /// With `of_constant`, strings such as "today" are times.
  Caster(const Environment& environment, bool is_try, bool of_constant = false)
      : environment_(environment), zone_(environment.time_zone), is_try_(is_try), of_constant_(of_constant) {}

  VectorPtr operator()(const VectorPtr& in, const Type& to) const {
    const Type& from = in->type;
    if (from == to) return in;
    if (from.is(TypeId::null)) return flatten(make_constant(to, {}, in->size));
    if (to.is_nested()) return cast_nested(flatten(in), to);
    if (keeps_bits(from, to)) {
      const NewVector out = alias(flatten(in));
      out->type = to;
      return out;
    }
    const NewVector out = strict_result(to, {&in, 1}, in->size);
    if (to.is(TypeId::string))
      write_text(*in, *out);
    else if (from.is(TypeId::string))
      read_text(*in, *out);
    else if (from.id() >= TypeId::date && to.id() >= TypeId::date)
      between_times(*in, *out);
    else if (!cast_quickly(*in, *out))
      from.is_float() ? from_real(*in, *out) : from_exact(*in, *out);
    return out;
  }

 private:
  static bool keeps_bits(const Type& from, const Type& to) {
    if (from.physical() != to.physical()) return false;
    if (from.is_ansi_interval()) return from.id() == to.id() && from.last_unit() <= to.last_unit();
    return from.physical() == Physical::text || (is_lossless(from, to) && scale_of(from) == scale_of(to));
  }

  [[noreturn]] void fail_row(const Vector& in, std::size_t row, const Type& to) const {
    std::string value;
    append_value_text(value, in, row, zone_);
    const bool is_text = in.type.is(TypeId::string);
    bool malformed = is_text || (to.is(TypeId::timestamp) && in.type.is_float() && !std::isfinite(real_at(in, row)));
    if (is_text && to.is(TypeId::decimal)) {
      const auto status = parse_decimal(value, to).status;
      if (status == ParsedDecimal::Status::past_38_digits)
        fail("NUMERIC_OUT_OF_SUPPORTED_RANGE", fmt::format("'{:.{}}' has over 38 digits", value, kMostQuotedBytes));
      malformed = status == ParsedDecimal::Status::malformed;
    }
    if (is_text) value = fmt::format("'{:.{}}'", value, kMostQuotedBytes);
    if (!malformed && to.is(TypeId::decimal)) fail_decimal_range(value, to);
    fail(malformed ? "CAST_INVALID_INPUT" : "CAST_OVERFLOW",
         fmt::format("the {} {} cannot be cast to {}, as it is {}; use try_cast to get NULL instead", in.type.sql(),
                     value, to.sql(), malformed ? "malformed" : "out of range"));
  }

  template <class Body>
  void each_row(const Vector& in, Vector& out, Body body) const {
    careful_loop(out, body, [&](std::size_t row) {
      const bool is_no_number = in.type.is_float() && out.type.is(TypeId::decimal) && !std::isfinite(real_at(in, row));
      if (!is_try_ && !is_no_number) fail_row(in, row, out.type);
    });
  }

  void write_text(const Vector& in, Vector& out) const {
    TextHeap heap(out);
    std::string text;
    for (std::size_t row = 0; row < out.size; ++row) {
      if (in.is_null(row)) continue;
      text.clear();
      append_value_text(text, in, row, zone_);
      out.values<Text>()[row] = heap.add(text);
    }
  }

  void read_text(const Vector& in, Vector& out) const {
    const auto text = [&in](std::size_t row) { return in.at<Text>(row).view(); };
    if (out.type.is(TypeId::float64))
      return each_row(in, out, [&](std::size_t row) { return parse_double(text(row)); });
    if (out.type.is(TypeId::float32))
      return each_row(in, out, [&](std::size_t row) -> Real { return parse_float(text(row)); });
    if (!out.type.is(TypeId::interval))
      return each_row(in, out, [&](std::size_t row) { return parse_exact(text(row), out.type); });
    for (std::size_t row = 0; row < out.size; ++row) {
      const auto interval = in.is_null(row) ? std::nullopt : parse_interval(text(row));
      out.values<Interval>()[row] = interval.value_or(Interval{});
      if (!interval) out.set_null(row);
    }
  }

  [[nodiscard]] Exact parse_exact(std::string_view text, const Type& to) const {
    if (of_constant_ && (to.is(TypeId::date) || to.is_timestamp()))
      if (const auto special = parse_special_time(text, to.id(), environment_)) return special;
    switch (to.id()) {
      case TypeId::boolean:
        return parse_boolean(text);
      case TypeId::decimal: {
        const ParsedDecimal parsed = parse_decimal(text, to);
        return parsed.status == ParsedDecimal::Status::ok ? Exact(parsed.unscaled) : std::nullopt;
      }
      case TypeId::date:
        return parse_date(text);
      case TypeId::timestamp:
        return parse_timestamp(text, zone_, environment_.now);
      case TypeId::timestamp_ntz:
        return parse_timestamp_ntz(text);
      case TypeId::year_month:
      case TypeId::day_time:
        return or_null([&] { return parse_ansi_interval(text, to); });
      default:
        const auto integer = parse_integer(text);
        return integer ? if_held(*integer, to) : std::nullopt;
    }
  }

  /// For conversions that throw errors of their own.
  [[nodiscard]] Exact or_null(FunctionRef<std::int64_t()> convert) const {
    try {
      return convert();
    } catch (const SqlError&) {
      if (!is_try_) throw;
      return std::nullopt;
    }
  }

  void between_times(const Vector& in, Vector& out) const {
    const Type& from = in.type;
    const Type& to = out.type;
    each_row(in, out, [&](std::size_t row) -> Exact {
      const auto value = static_cast<std::int64_t>(integer_at(in, row));
      if (to.is_ansi_interval()) return truncate_interval(value, to);
      const WallTime time = from.is(TypeId::date)        ? WallTime{value, 0}
                            : from.is(TypeId::timestamp) ? zone_.wall(value)
                                                         : wall_time(value);
      if (to.is(TypeId::date)) return time.days;
      return to.is(TypeId::timestamp) ? zone_.try_instant(time) : try_micros_of(time);
    });
  }

  void from_real(const Vector& in, Vector& out) const {
    const Type& to = out.type;
    if (to.is_float()) return each_row(in, out, [&](std::size_t row) { return Real(real_at(in, row)); });
    each_row(in, out, [&](std::size_t row) -> Exact {
      const double value = real_at(in, row);
      if (to.is(TypeId::boolean)) return value != 0;
      if (to.is(TypeId::decimal)) return std::isfinite(value) ? rescale(shortest_decimal(value), to) : std::nullopt;
      return truncated(to.is(TypeId::timestamp) ? value * kMicrosPerSecond : value, to);
    });
  }

  /// A timestamp counts seconds, and an interval its last unit.
  static Decimal number_at(const Vector& in, std::size_t row) {
    const Type& from = in.type;
    const Int128 value = integer_at(in, row);
    if (from.is(TypeId::timestamp) || (from.is(TypeId::day_time) && from.last_unit() == IntervalUnit::second))
      return {value, kMicrosScale};
    return from.is_ansi_interval() ? Decimal{value / length_of(from.last_unit()), 0} : Decimal{value, scale_of(from)};
  }

  void from_exact(const Vector& in, Vector& out) const {
    const Type& to = out.type;
    const bool of_timestamp = in.type.is(TypeId::timestamp);
    if (to.is_float()) {
      return each_row(in, out, [&](std::size_t row) -> Real {
        const Decimal number = number_at(in, row);
        if (of_timestamp) return seconds_of(number.unscaled);
        return to.is(TypeId::float32) ? decimal_to_float(number) : decimal_to_double(number);
      });
    }
    const Type whole = Type::decimal(kMostDigits, 0);
    each_row(in, out, [&](std::size_t row) -> Exact {
      const Decimal number = number_at(in, row);
      if (to.is(TypeId::boolean)) return number.unscaled != 0;
      if (to.is(TypeId::decimal))
        return rescale(of_timestamp ? shortest_decimal(seconds_of(number.unscaled)) : number, to);
      if (to.is(TypeId::timestamp) && in.type.is_integer()) {
        using Limits = std::numeric_limits<std::int64_t>;
        return std::clamp<Int128>(number.unscaled * kMicrosPerSecond, Limits::min(), Limits::max());
      }
      const Exact count = to.is_ansi_interval() ? multiply_decimals(number, {length_of(to.last_unit()), 0}, whole)
                          : to.is(TypeId::timestamp)
                              ? rescale({number.unscaled, number.scale - kMicrosScale}, whole, Rounding::down)
                              : rescale(number, whole, of_timestamp ? Rounding::floor : Rounding::down);
      return count ? if_held(*count, to) : std::nullopt;
    });
  }

  /// What no row holds, or only a null one, must not make the cast fail.
  [[nodiscard]] VectorPtr cast_nested(const VectorPtr& in, const Type& to) const {
    const bool is_struct = to.is(TypeId::structure);
    const NewVector out = strict_result(to, {&in, 1}, in->size);
    std::vector<std::uint32_t> held;
    for (std::uint32_t row = 0; row < in->size; ++row) {
      if (is_struct) {
        held.push_back(in->is_null(row) ? kNoRow : row);
      } else if (!in->is_null(row)) {
        const ListEntry entry = in->values<ListEntry>()[row];
        out->values<ListEntry>()[row] = {static_cast<std::uint32_t>(held.size()), entry.count};
        held.resize(held.size() + entry.count);
        std::iota(held.end() - entry.count, held.end(), entry.first);
      }
    }
    out->children.reserve(in->children.size());
    for (std::size_t i = 0; i < in->children.size(); ++i)
      out->children.push_back((*this)(take_or_null(in->children[i], held), to.child(i)));
    if (to.is(TypeId::map)) check_keys(*out->children[0]);
    return out;
  }

  static void check_keys(const Vector& keys) {
    if (keys.nulls != nullptr && std::memchr(keys.nulls, 1, keys.size) != nullptr)
      fail("NULL_MAP_KEY", "a cast made a map's key null");
  }

  const Environment& environment_;
  TimeZone zone_;
  bool is_try_;
  bool of_constant_;
};

Evaluator compile_cast(const Expr& call, const Compiler& compiler) {
  const Caster caster(compiler.environment(), call.name == "try_cast", is_foldable(call.args[0]));
  return compiler.apply(call, [caster, to = call.type](Arguments args, std::size_t) { return caster(args[0], to); });
}

Function cast_function(std::string_view name, std::string_view usage, std::string_view summary, TypeId type) {
  return {.name = name,
          .usage = usage,
          .summary = summary,
          .least_args = 1,
          .most_args = 1,
          .bind = [type](CallSite& site) { return explicit_cast(site.args[0], type); }};
}

/// Spark's schemas allow nulls wherever a cast could give one without ANSI mode.
bool is_nullable_in_spark(const Type& from, const Type& to) {
  if (from.is(TypeId::string)) return !to.is(TypeId::binary);
  if (to.is(TypeId::string)) return false;
  if (to.is(TypeId::date)) return !from.is(TypeId::timestamp);
  if (from.is(TypeId::date)) return !to.is(TypeId::timestamp);
  if (to.is(TypeId::decimal) && (from.is_integer() || from.is(TypeId::decimal))) {
    const Type exact = as_decimal_type(from);
    const int spare = (to.precision() - to.scale()) - (exact.precision() - exact.scale());
    return spare < 0 || (spare == 0 && to.scale() < exact.scale());
  }
  if (from.is(TypeId::timestamp)) return to.is_integer() && !to.is(TypeId::int64);
  return (from.is_float() && to.is(TypeId::timestamp)) || (from.is_numeric() && !from.is_integer() && to.is_integer());
}

}  // namespace

ExprPtr explicit_cast(const ExprPtr& expr, const Type& type, bool is_try) {
  if (expr->is_literal() && expr->type == type && type.is_integer()) return make_call("cast", type, {expr});
  ExprPtr cast = cast_to(expr, type, is_try);
  return cast != expr && !cast->nullable && is_nullable_in_spark(expr->type, type) ? with_nullable(cast, true) : cast;
}

VectorPtr cast_vector(const VectorPtr& vector, const Type& type, const Environment& environment, bool is_try) {
  if (vector->type == type) return vector;
  if (vector->size == 0) return VectorBuilder(type).finish();
  const Caster caster(environment, is_try);
  if (vector->is_constant()) return repeat(caster(repeat(vector, 0, 1), type), 0, vector->size);
  return caster(flatten(vector), type);
}

void add_cast_functions(Functions& functions) {
  functions.insert(functions.end(),
                   {{.name = "cast", .compile = compile_cast, .strict = true},
                    {.name = "try_cast", .compile = compile_cast, .strict = true, .infallible = true},
                    cast_function("boolean", "boolean(value)", "Casts to BOOLEAN.", TypeId::boolean),
                    cast_function("tinyint", "tinyint(value)", "Casts to TINYINT.", TypeId::int8),
                    cast_function("smallint", "smallint(value)", "Casts to SMALLINT.", TypeId::int16),
                    cast_function("int", "int(value)", "Casts to INT.", TypeId::int32),
                    cast_function("bigint", "bigint(value)", "Casts to BIGINT.", TypeId::int64),
                    cast_function("float", "float(value)", "Casts to FLOAT.", TypeId::float32),
                    cast_function("double", "double(value)", "Casts to DOUBLE.", TypeId::float64),
                    cast_function("decimal", "decimal(value)", "Casts to DECIMAL(10,0).", TypeId::decimal),
                    cast_function("string", "string(value)", "Casts to STRING.", TypeId::string),
                    cast_function("binary", "binary(value)", "Casts to BINARY.", TypeId::binary),
                    cast_function("date", "date(value)", "Casts to DATE.", TypeId::date),
                    cast_function("timestamp", "timestamp(value)", "Casts to TIMESTAMP.", TypeId::timestamp),
                    {.name = "typeof",
                     .usage = "typeof(value)",
                     .summary = "The name of the value's type.",
                     .least_args = 1,
                     .most_args = 1,
                     .bind = [](CallSite& site) { return string_literal(site.args[0]->type.name()); }}});
}

}  // namespace sluice::sql
