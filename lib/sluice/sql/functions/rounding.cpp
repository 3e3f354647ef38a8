// round, bround, ceil and floor.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "sluice/sql/functions/loops.hpp"
#include "sluice/sql/functions/operands.hpp"
#include "sluice/sql/functions/scalar.hpp"
#include "sluice/sql/types/decimal.hpp"

namespace sluice::sql {
namespace {

/// More digits than any double has on either side of the point.
constexpr std::int64_t kMostPlaces = 400;

Type rounded_type(const Type& type, int places) {
  if (!type.is(TypeId::decimal)) return type;
  const int whole = type.precision() - type.scale() + 1;
  if (places < 0) return bounded_decimal(std::max(whole, 1 - places), 0);
  const int scale = std::min(type.scale(), places);
  return bounded_decimal(whole + scale, scale);
}

/// The call keeps the places as its value.
ExprPtr rounding_call(const CallSite& site, const Value& places) {
  const auto kept = static_cast<int>(places.is_null() ? 0 : std::clamp(places.integer(), -kMostPlaces, kMostPlaces));
  const Type type = rounded_type(site.args[0]->type, kept);
  return places.is_null() ? literal(type, {})
                          : make_call(site.name, type, {site.args[0]}, false, Value::of_integer(kept));
}

ExprPtr bind_round(CallSite& site) {
  coerce_to_number(site, 0);
  if (site.args.size() == 1) site.args.push_back(integer_literal(0));
  coerce_argument(site, 1, TypeId::int32);
  return rounding_call(site, constant_argument(site, 1));
}

ExprPtr bind_ceil_or_floor(CallSite& site) {
  const Type type = site.args[0]->type;
  if (site.args.size() == 2) {
    const ExprPtr& places = site.args[1];
    if (!places->type.is(TypeId::int32) || !is_foldable(places) || constant_argument(site, 1).is_null())
      fail("NON_FOLDABLE_ARGUMENT", fmt::format("the scale of `{}` must be a constant INT", site.name));
    coerce_argument(site, 0, type.is_numeric() ? as_decimal_type(type) : Type::decimal(kMostDigits, kMostShortDigits));
    return rounding_call(site, constant_argument(site, 1));
  }
  if (type.is_integer()) return explicit_cast(site.args[0], TypeId::int64);
  if (type.is(TypeId::decimal)) return type.scale() == 0 ? site.args[0] : rounding_call(site, Value::of_integer(0));
  coerce_argument(site, 0, TypeId::float64);
  return make_call(site.name, TypeId::int64, site.args);
}

/// Nothing where the error of scaling might change which way the value goes.
std::optional<double> round_clear_of_ties(double value, int places) {
  if (places < 0 || places > kMostShortDigits) return std::nullopt;
  const auto unit = static_cast<double>(static_cast<std::int64_t>(power_of_ten(places)));
  const double scaled = value * unit;
  const double nearest = std::rint(scaled);
  if (!(0.5 - std::abs(scaled - nearest) > std::abs(scaled) * 0x1p-50)) return std::nullopt;
  return nearest / unit + 0.0;
}

Kernel rounder(const Expr& call, Rounding rounding) {
  if (call.value.is_null()) {
    return row_kernel<double>(call.type, [up = rounding == Rounding::ceiling](double value) {
      return saturated(up ? std::ceil(value) : std::floor(value));
    });
  }
  return [type = call.type, places = static_cast<int>(call.value.integer()), rounding](Arguments args,
                                                                                       std::size_t rows) -> VectorPtr {
    const Vector& in = *args[0];
    const NewVector out = strict_result(type, args, rows);
    const Type whole = Type::decimal(kMostDigits, 0);
    const auto round = [&](Decimal value) {
      if (value.scale <= places) return value;
      return Decimal{rescale({value.unscaled, value.scale - places}, whole, rounding).value_or(0), places};
    };
    // As in Spark, a double is rounded by the digits that it prints with.
    const auto real = [&](std::size_t row) -> std::optional<double> {
      const double value = real_at(in, row);
      if (!std::isfinite(value)) return value;
      if (type.is(TypeId::float64))
        if (const auto nearest = round_clear_of_ties(value, places)) return nearest;
      const Decimal rounded = round(shortest_decimal(value));
      return type.is(TypeId::float32) ? decimal_to_float(rounded) : decimal_to_double(rounded);
    };
    const auto exact = [&](std::size_t row) {
      if (!type.is_integer()) return rescale(round({integer_at(in, row), in.type.scale()}), type);
      const auto rounded = rescale(round({integer_at(in, row), 0}), whole);
      return rounded ? if_held(*rounded, type) : std::nullopt;
    };
    const auto failed = [&](std::size_t row) {
      const std::string what =
          fmt::format("{} rounded to {} places", decimal_text({integer_at(in, row), in.type.scale()}), places);
      if (!type.is_integer()) fail_decimal_range(what, type);
      fail("ARITHMETIC_OVERFLOW", fmt::format("{} overflows {}", what, type.sql()));
    };
    type.is_float() ? careful_loop(*out, real, failed) : careful_loop(*out, exact, failed);
    return out;
  };
}

}  // namespace

void add_rounding_functions(Functions& functions) {
  const auto add = [&functions](Rounding rounding, std::string_view usage, std::string_view summary,
                                std::vector<std::string_view> aliases = {}) {
    const bool to_nearest = rounding == Rounding::half_up || rounding == Rounding::half_even;
    Function function =
        rewritten(usage, summary, 1, 2, to_nearest ? bind_round : bind_ceil_or_floor, std::move(aliases));
    function.compile = [rounding](const Expr& call, const Compiler& compiler) {
      return compiler.apply(call, rounder(call, rounding));
    };
    function.strict = true;
    functions.push_back(std::move(function));
  };
  add(Rounding::half_up, "round(x[, places])", "Rounds to the nearest, and away from zero in a tie.");
  add(Rounding::half_even, "bround(x[, places])", "Rounds to the nearest, and to the even digit in a tie.");
  add(Rounding::ceiling, "ceil(x[, places])", "Rounds up.", {"ceiling"});
  add(Rounding::floor, "floor(x[, places])", "Rounds down.");
}

}  // namespace sluice::sql
