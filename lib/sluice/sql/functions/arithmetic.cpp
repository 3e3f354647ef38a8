// The arithmetic operators on numbers, which fail on overflow and on division by zero, and their try_ forms.
#include <fmt/format.h>

#include <array>
#include <cmath>

#include "sluice/sql/functions/arithmetic_loops.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/functions/loops.hpp"
#include "sluice/sql/functions/operands.hpp"
#include "sluice/sql/functions/row_kernel.hpp"
#include "sluice/sql/functions/temporal_arithmetic.hpp"
#include "sluice/sql/functions/value_text.hpp"
#include "sluice/sql/types/decimal.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

struct Operator {
  Arithmetic operation;
  bool is_try;
};

Type decimal_result(Arithmetic operation, const Type& a, const Type& b) {
  switch (operation) {
    case Arithmetic::add:
    case Arithmetic::subtract:
      return decimal_sum_type(a, b);
    case Arithmetic::multiply:
      return decimal_product_type(a, b);
    case Arithmetic::divide:
      return decimal_quotient_type(a, b);
    case Arithmetic::quotient:
      return TypeId::int64;
    default:
      return decimal_remainder_type(a, b);
  }
}

ExprPtr bind_operator(CallSite& site, Operator op) {
  if (op.operation < Arithmetic::remainder)
    if (ExprPtr temporal = bind_temporal_arithmetic(site)) return temporal;
  coerce_operands(site, op.is_try);
  Exprs& args = site.args;
  Type type = args[0]->type;
  if (type.is(TypeId::decimal))
    return make_call(site.name, decimal_result(op.operation, type, args[1]->type), args, op.is_try);
  if (op.operation == Arithmetic::quotient && !type.is_integer() && !type.is(TypeId::null))
    fail_operand_type(site, "integers or decimals");
  if (!type.is_numeric() && !type.is(TypeId::null)) fail_operand_type(site, "NUMERIC");
  if (op.operation == Arithmetic::quotient)
    type = TypeId::int64;
  else if (op.operation == Arithmetic::divide || type.is(TypeId::null))
    type = TypeId::float64;
  return make_call(site.name, type, {cast_to(args[0], type), cast_to(args[1], type)}, op.is_try);
}

std::optional<Int128> compute_integer(Arithmetic operation, Int128 a, Int128 b, const Type& type) {
  if (operation <= Arithmetic::multiply)
    return if_held(operation == Arithmetic::add ? a + b : operation == Arithmetic::subtract ? a - b : a * b, type);
  if (b == 0) return std::nullopt;
  if (operation == Arithmetic::quotient) return if_held(a / b, type);
  return a % b + (operation == Arithmetic::pmod && a % b < 0 && b > 0 ? b : 0);
}

std::optional<Int128> compute_decimal(Arithmetic operation, Decimal a, Decimal b, const Type& type) {
  if (operation <= Arithmetic::subtract)
    return add_decimals(a, {operation == Arithmetic::add ? b.unscaled : -b.unscaled, b.scale}, type);
  if (operation == Arithmetic::multiply) return multiply_decimals(a, b, type);
  if (b.unscaled == 0) return std::nullopt;
  if (operation == Arithmetic::divide) return divide_decimals(a, b, type);
  if (operation != Arithmetic::quotient) return remainder_of_decimals(a, b, type, operation == Arithmetic::pmod);
  const auto whole = divide_decimals(a, b, Type::decimal(kMostDigits, 0), Rounding::down);
  return whole ? if_held(*whole, type) : std::nullopt;
}

/// Only division and remainders need care.
std::optional<double> compute_real(Arithmetic operation, double a, double b, const Type& type) {
  if (b == 0) return std::nullopt;
  if (operation == Arithmetic::divide) return a / b;
  const double rest = std::fmod(a, b);
  if (operation == Arithmetic::remainder || !(rest < 0)) return rest;
  return std::fmod(type.is(TypeId::float32) ? static_cast<float>(rest + b) : rest + b, b);
}

std::string text_at(const Vector& vector, std::size_t row) {
  std::string text;
  append_value_text(text, vector, row, {});
  return text;
}

[[noreturn]] void fail_row(Arithmetic operation, const Vector& a, const Vector& b, std::size_t row, const Type& type) {
  constexpr std::array kSymbols = {"+", "-", "*", "/", "div", "%", "pmod"};
  constexpr std::array kRemedies = {"try_add",    "try_subtract", "try_multiply", "try_divide",
                                    "try_divide", "try_mod",      "nullif"};
  const auto index = static_cast<std::size_t>(operation);
  const std::string sum = fmt::format("{} {} {}", text_at(a, row), kSymbols[index], text_at(b, row));
  if (operation >= Arithmetic::divide && (b.type.is_float() || integer_at(b, row) == 0))
    fail(operation >= Arithmetic::remainder ? "REMAINDER_BY_ZERO" : "DIVIDE_BY_ZERO",
         fmt::format("{} divides by zero; use {} to get NULL instead", sum, kRemedies[index]));
  if (type.is(TypeId::decimal)) fail_decimal_range(sum, type);
  fail(type.id() < TypeId::int32 ? "BINARY_ARITHMETIC_OVERFLOW" : "ARITHMETIC_OVERFLOW",
       fmt::format("{} overflows {}; cast to a wider type, or use {} to get NULL instead", sum, type.sql(),
                   kRemedies[index]));
}

void compute_carefully(Operator op, const Vector& a, const Vector& b, Vector& out) {
  const Type& type = out.type;
  const auto failed = [&](std::size_t row) {
    if (!op.is_try) fail_row(op.operation, a, b, row, type);
  };
  const auto real = [&](std::size_t row) { return compute_real(op.operation, real_at(a, row), real_at(b, row), type); };
  const auto exact = [&](std::size_t row) {
    const Int128 x = integer_at(a, row);
    const Int128 y = integer_at(b, row);
    return a.type.is_integer() ? compute_integer(op.operation, x, y, type)
                               : compute_decimal(op.operation, {x, a.type.scale()}, {y, b.type.scale()}, type);
  };
  type.is_float() ? careful_loop(out, real, failed) : careful_loop(out, exact, failed);
}

/// A literal that is added to decimals gets their scale now, so that the loop need not multiply.
ExprPtr at_scale_of(const Type& sum, const ExprPtr& operand) {
  if (!operand->is_literal() || operand->value.is_null() || operand->type.scale() >= sum.scale()) return operand;
  const auto unscaled = rescale({operand->value.wide(), operand->type.scale()}, sum);
  return unscaled ? literal(type_of_decimal({*unscaled, sum.scale()}), Value::of_integer(*unscaled)) : operand;
}

Evaluator compile_operator(Expr call, const Compiler& compiler, Operator op) {
  if (op.operation <= Arithmetic::subtract && call.type.is(TypeId::decimal))
    for (ExprPtr& arg : call.args) arg = at_scale_of(call.type, arg);
  return compiler.apply(call, [op, type = call.type](Arguments args, std::size_t rows) -> VectorPtr {
    const NewVector out = strict_result(type, args, rows);
    if (!compute_quickly(op.operation, *args[0], *args[1], *out)) compute_carefully(op, *args[0], *args[1], *out);
    return out;
  });
}

Function binary(std::string_view name, Arithmetic operation, std::string_view usage, std::string_view summary,
                std::vector<std::string_view> aliases = {}) {
  const Operator op{operation, name.starts_with("try_")};
  return {.name = name,
          .aliases = std::move(aliases),
          .usage = usage,
          .summary = summary,
          .least_args = name == "-" ? 1U : 2U,
          .most_args = 2,
          .bind =
              [op](CallSite& site) {
                return site.args.size() == 1 ? bind_call("negative", site.args, site.environment)
                                             : bind_operator(site, op);
              },
          .compile = [op](const Expr& call, const Compiler& compiler) { return compile_operator(call, compiler, op); },
          .strict = true,
          .infallible = op.is_try};
}

ExprPtr bind_sign_change(CallSite& site) {
  if (ExprPtr temporal = bind_temporal_arithmetic(site)) return temporal;
  coerce_to_number(site, 0);
  const ExprPtr& arg = site.args[0];
  return site.name == "positive" ? explicit_cast(arg, arg->type) : make_call(site.name, arg->type, {arg});
}

/// False if a row is the least integer, which has no opposite.
template <class T>
bool change_signs(const Vector& in, Vector& out, bool always) {
  return tight_loop<T, T>(in, out, [always](T value, [[maybe_unused]] auto& doubt) {
    if constexpr (std::is_floating_point_v<T>) {
      return always ? -value : std::abs(value);
    } else {
      const auto opposite = static_cast<T>(0 - static_cast<Wrapping<T>>(value));
      doubt |= (value & opposite) < 0;
      return always || value < 0 ? opposite : value;
    }
  });
}

Evaluator compile_sign_change(const Expr& call, const Compiler& compiler) {
  return compiler.apply(call, [name = call.name](Arguments args, std::size_t rows) -> VectorPtr {
    const Vector& in = *args[0];
    const NewVector out = strict_result(in.type, args, rows);
    const bool always = name == "negative";
    const bool done = with_physical(in.type.physical(), [&]<class T>(T) {
      if constexpr (!std::is_class_v<T> && sizeof(T) >= 4)
        return change_signs<T>(in, *out, always);
      else
        return false;
    });
    if (done) return out;
    const auto change = [&](std::size_t row) {
      const Int128 value = integer_at(in, row);
      const Int128 changed = always || value < 0 ? -value : value;
      return in.type.is_integer() ? if_held(changed, in.type) : changed;
    };
    careful_loop(*out, change, [&](std::size_t row) {
      fail("ARITHMETIC_OVERFLOW", fmt::format("{}({}) overflows {}", name, text_at(in, row), in.type.sql()));
    });
    return out;
  });
}

Function unary(std::string_view name, std::string_view usage, std::string_view summary) {
  return {.name = name,
          .usage = usage,
          .summary = summary,
          .least_args = 1,
          .most_args = 1,
          .bind = bind_sign_change,
          .compile = compile_sign_change,
          .strict = true};
}

}  // namespace

void add_arithmetic_functions(Functions& functions) {
  functions.insert(
      functions.end(),
      {binary("+", Arithmetic::add, "a + b", "The sum of numbers or intervals, or a later date or time."),
       binary("-", Arithmetic::subtract, "a - b", "The difference of numbers, intervals, dates or times."),
       binary("*", Arithmetic::multiply, "a * b", "The product of numbers, or of an interval and a number."),
       binary("/", Arithmetic::divide, "a / b", "The quotient: a decimal of decimals, and a double of other numbers."),
       binary("div", Arithmetic::quotient, "a div b", "The whole part of the quotient, as a BIGINT."),
       binary("%", Arithmetic::remainder, "a % b", "The remainder, which has the sign of a.", {"mod"}),
       binary("pmod", Arithmetic::pmod, "pmod(a, b)", "The remainder, which is not negative if b is positive."),
       binary("try_add", Arithmetic::add, "try_add(a, b)", "a + b, or null on overflow."),
       binary("try_subtract", Arithmetic::subtract, "try_subtract(a, b)", "a - b, or null on overflow."),
       binary("try_multiply", Arithmetic::multiply, "try_multiply(a, b)", "a * b, or null on overflow."),
       binary("try_divide", Arithmetic::divide, "try_divide(a, b)", "a / b, or null if b is zero or on overflow."),
       binary("try_mod", Arithmetic::remainder, "try_mod(a, b)", "a % b, or null if b is zero."),
       unary("negative", "negative(value)", "The opposite of a number or an interval, as -value."),
       unary("positive", "positive(value)", "The number or interval itself, as +value."),
       unary("abs", "abs(value)", "The magnitude of a number or an interval.")});
}

}  // namespace sluice::sql
