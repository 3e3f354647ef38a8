// Functions of real numbers.
#include <cmath>
#include <limits>
#include <numbers>

#include "sluice/sql/functions/loops.hpp"
#include "sluice/sql/functions/scalar.hpp"
#include "sluice/sql/functions/strict_maths.hpp"
#include "sluice/sql/functions/temporal_arithmetic.hpp"

namespace sluice::sql {
namespace {

using Real = std::optional<double>;
using std::numbers::pi;

struct Unary {
  std::string_view usage;
  std::string_view summary;
  double (*compute)(double);
  std::vector<std::string_view> aliases = {};
};

void add_unary(Functions& functions) {
  const std::vector<Unary> all = {
      {"sqrt(x)", "The square root.", [](double x) { return std::sqrt(x); }},
      {"cbrt(x)", "The cube root.",
       [](double x) { return static_cast<double>(std::cbrt(static_cast<long double>(x))); }},
      {"exp(x)", "e to the power x.", [](double x) { return strict::exp(x); }},
      {"expm1(x)", "exp(x) - 1, accurate near 0.", [](double x) { return std::expm1(x); }},
      {"sin(x)", "The sine of an angle in radians.", [](double x) { return std::sin(x); }},
      {"cos(x)", "The cosine.", [](double x) { return std::cos(x); }},
      {"tan(x)", "The tangent.", [](double x) { return std::tan(x); }},
      {"cot(x)", "The cotangent.", [](double x) { return 1 / std::tan(x); }},
      {"sec(x)", "The secant.", [](double x) { return 1 / std::cos(x); }},
      {"csc(x)", "The cosecant.", [](double x) { return 1 / std::sin(x); }},
      {"asin(x)", "The inverse sine, in radians.", [](double x) { return std::asin(x); }},
      {"acos(x)", "The inverse cosine.", [](double x) { return std::acos(x); }},
      {"atan(x)", "The inverse tangent.", [](double x) { return std::atan(x); }},
      {"sinh(x)", "The hyperbolic sine.", [](double x) { return std::sinh(x); }},
      {"cosh(x)", "The hyperbolic cosine.", [](double x) { return strict::cosh(x); }},
      {"tanh(x)", "The hyperbolic tangent.", [](double x) { return std::tanh(x); }},
      {"asinh(x)", "The inverse hyperbolic sine.", [](double x) { return std::asinh(x); }},
      {"acosh(x)", "The inverse hyperbolic cosine.", [](double x) { return std::acosh(x); }},
      {"atanh(x)", "The inverse hyperbolic tangent.", [](double x) { return std::atanh(x); }},
      {"degrees(radians)", "The angle in degrees.", [](double x) { return x * (180 / pi); }},
      {"radians(degrees)", "The angle in radians.", [](double x) { return x * (pi / 180); }},
      {"rint(x)", "The nearest whole number, the even one in a tie, as a double.",
       [](double x) { return std::rint(x); }},
      {"signum(x)",
       "-1.0, 0.0 or 1.0, by the sign of a number or an interval.",
       [](double x) { return x > 0   ? 1
                             : x < 0 ? -1
                                     : x; },
       {"sign"}}};
  for (const Unary& unary : all) {
    define(functions, {.usage = unary.usage,
                       .summary = unary.summary,
                       .aliases = unary.aliases,
                       .parameters = {TypeId::float64},
                       .prepare = unary.usage.starts_with("signum") ? Binding(bind_temporal_arithmetic) : nullptr,
                       .kernel = each_row<double>(unary.compute)});
  }
}

void add_logarithms(Functions& functions) {
  const auto add = [&functions](std::string_view usage, std::string_view summary, Real (*compute)(double)) {
    define(functions, {.usage = usage,
                       .summary = summary,
                       .parameters = {TypeId::float64},
                       .outcome = Outcome::value_or_null,
                       .kernel = each_row<double>(compute)});
  };
  add("ln(x)", "The natural logarithm, or null unless x is positive.",
      [](double x) { return x <= 0 ? Real() : strict::log(x); });
  add("log2(x)", "The logarithm to base 2.",
      [](double x) { return x <= 0 ? Real() : strict::log(x) / std::numbers::ln2; });
  add("log10(x)", "The logarithm to base 10.", [](double x) { return x <= 0 ? Real() : strict::log10(x); });
  add("log1p(x)", "ln(1 + x), accurate near 0.", [](double x) { return x <= -1 ? Real() : std::log1p(x); });
  define(functions,
         {.usage = "log([base, ]x)",
          .summary = "The logarithm to a base, which is e unless it is given.",
          .parameters = {TypeId::float64, TypeId::float64},
          .outcome = Outcome::value_or_null,
          .prepare = [](CallSite& site) { return site.args.size() == 1 ? bind_other(site, "ln", site.args) : nullptr; },
          .kernel = each_row<double, double>([](double base, double x) {
            return base <= 0 || x <= 0 ? Real() : strict::log(x) / strict::log(base);
          })});
  functions.back().least_args = 1;
}

void add_binary(Functions& functions) {
  const auto add = [&functions](std::string_view usage, std::string_view summary, double (*compute)(double, double),
                                std::vector<std::string_view> aliases = {}) {
    define(functions, {.usage = usage,
                       .summary = summary,
                       .aliases = std::move(aliases),
                       .parameters = {TypeId::float64, TypeId::float64},
                       .kernel = each_row<double, double>(compute)});
  };
  // Java, unlike C, leaves 1 to an infinite or unknown power undefined.
  add("power(x, y)", "x to the power y.",
      [](double x, double y) { return std::abs(x) == 1 && !std::isfinite(y) ? std::nan("") : std::pow(x, y); },
      {"pow"});
  add("atan2(y, x)", "The angle of the point (x, y), in radians.",
      [](double y, double x) { return std::atan2(y + 0.0, x + 0.0); });
  add("hypot(x, y)", "sqrt(x * x + y * y), without overflow on the way.",
      [](double x, double y) { return std::hypot(x, y); });
}

std::optional<std::int64_t> factorial(std::int32_t n) {
  if (n < 0 || n > 20) return std::nullopt;
  std::int64_t product = 1;
  for (std::int32_t factor = 2; factor <= n; ++factor) product *= factor;
  return product;
}

std::optional<std::int64_t> bucket_of(double value, double from, double to, std::int64_t count) {
  if (count <= 0 || count == std::numeric_limits<std::int64_t>::max() || std::isnan(value) || from == to ||
      !std::isfinite(from) || !std::isfinite(to))
    return std::nullopt;
  if (from < to ? value < from : value > from) return 0;
  if (from < to ? value >= to : value <= to) return count + 1;
  return static_cast<std::int64_t>(
      static_cast<std::uint64_t>(saturated(static_cast<double>(count) * (value - from) / (to - from))) + 1);
}

ExprPtr prepare_buckets(CallSite& site) {
  const Type first = site.args[0]->type;
  for (std::size_t i = 0; i < 3; ++i) {
    if (!first.is_ansi_interval())
      coerce_argument(site, i, TypeId::float64);
    else if (!site.args[i]->type.is(first.id()))
      fail_argument_type(site, i, first.sql());
  }
  return nullptr;
}

Kernel buckets(const Expr& /*call*/, const Environment& /*environment*/) {
  return [](Arguments args, std::size_t rows) -> VectorPtr {
    const NewVector out = strict_result(TypeId::int64, args, rows);
    const auto bucket = [args](std::size_t row) -> std::optional<Int128> {
      const auto at = [&](std::size_t i) {
        return args[i]->type.is_float() ? real_at(*args[i], row) : static_cast<double>(integer_at(*args[i], row));
      };
      return bucket_of(at(0), at(1), at(2), args[3]->at<std::int64_t>(row));
    };
    careful_loop(*out, bucket, [](std::size_t) {});
    return out;
  };
}

ExprPtr bind_isnan(CallSite& site) {
  coerce_argument(site, 0, TypeId::float64);
  return bind_other(site, "<=>", {site.args[0], literal(TypeId::float64, Value::of_real(std::nan("")))});
}

Function constant(std::string_view usage, std::string_view summary, double value) {
  return rewritten(usage, summary, 0, 0,
                   [value](CallSite&) { return literal(TypeId::float64, Value::of_real(value)); });
}

}  // namespace

void add_maths_functions(Functions& functions) {
  add_unary(functions);
  add_logarithms(functions);
  add_binary(functions);
  functions.push_back(constant("pi()", "The ratio of a circle's circumference to its diameter.", pi));
  functions.push_back(constant("e()", "The base of natural logarithms.", std::numbers::e));
  functions.push_back(rewritten("isnan(x)", "Whether x is NaN. It is false for null.", 1, 1, bind_isnan));
  define(functions, {.usage = "factorial(n)",
                     .summary = "n!, or null unless n is from 0 to 20.",
                     .parameters = {TypeId::int32},
                     .result = TypeId::int64,
                     .outcome = Outcome::value_or_null,
                     .kernel = each_row<std::int32_t>(&factorial)});
  define(functions, {.usage = "width_bucket(value, from, to, count)",
                     .summary = "Which of `count` equal buckets holds the value: 0 before them, and count + 1 after.",
                     .parameters = {TypeId::null, TypeId::null, TypeId::null, TypeId::int64},
                     .result = TypeId::int64,
                     .outcome = Outcome::value_or_null,
                     .prepare = prepare_buckets,
                     .kernel = buckets});
}

}  // namespace sluice::sql
