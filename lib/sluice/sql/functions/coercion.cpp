#include "sluice/sql/functions/coercion.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sluice/sql/functions/operands.hpp"
#include "sluice/sql/functions/temporal_arithmetic.hpp"
#include "sluice/sql/types/decimal.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

bool is_exact(const Type& type) { return type.is_integer() || type.is(TypeId::decimal); }
bool is_atomic(const Type& type) { return !type.is(TypeId::null) && !type.is(TypeId::interval) && !type.is_nested(); }

bool same_nesting(const Type& a, const Type& b) {
  return a.is_nested() && a.id() == b.id() && a.fields().size() == b.fields().size();
}

bool all_children(const Type& from, const Type& to, bool (*allowed)(const Type&, const Type&)) {
  return same_nesting(from, to) && std::ranges::equal(from.fields(), to.fields(), allowed, &Field::type, &Field::type);
}

/// Without ANSI mode, such a cast could make a null, so Spark keeps it from the keys of maps.
bool is_risky(const Type& from, const Type& to) {
  if (from.is(TypeId::null) || to.is(TypeId::string) || is_lossless(from, to)) return false;
  if (from.is(TypeId::string)) return !to.is(TypeId::binary);
  return to.is(TypeId::decimal) || (to.is_integer() && !from.is_integer() && from.is_numeric());
}

std::optional<Type> widen_numbers(const Type& a, const Type& b, Widening widening) {
  if (!a.is(TypeId::decimal) && !b.is(TypeId::decimal))
    return a.is_float() || b.is_float() ? TypeId::float64 : std::max(a.id(), b.id());
  if (a.is_float() || b.is_float())
    return widening == Widening::tightest ? std::nullopt : std::optional<Type>(TypeId::float64);
  Type wider = wider_decimal(as_decimal_type(a), as_decimal_type(b));
  if (widening == Widening::tightest && (a.id() == b.id() || (wider != a && wider != b))) return std::nullopt;
  return wider;
}

std::optional<Type> promote_string(const Type& other) {
  if (other.is_numeric()) return other.is_integer() ? TypeId::int64 : TypeId::float64;
  return is_atomic(other) && !other.is_ansi_interval() ? std::optional(other) : std::nullopt;
}

std::optional<Type> widen_nested(const Type& a, const Type& b, Widening widening) {
  std::vector<Field> fields(a.fields().begin(), a.fields().end());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Field& other = b.fields()[i];
    const auto type = widen(fields[i].type, other.type, widening);
    if (!type || !same_name(fields[i].name, other.name)) return std::nullopt;
    if (a.is(TypeId::map) && i == 0 && (is_risky(a.child(), *type) || is_risky(b.child(), *type))) return std::nullopt;
    fields[i] = {fields[i].name, *type, fields[i].nullable || other.nullable};
  }
  if (a.is(TypeId::array)) return Type::array(fields[0].type, fields[0].nullable);
  if (a.is(TypeId::map)) return Type::map(fields[0].type, fields[1].type, fields[1].nullable);
  return Type::structure(std::move(fields));
}

bool can_cast(const Type& from, const Type& to) {
  if (from.is(TypeId::null) || to.is(TypeId::string)) return true;
  if (from.is_nested() || to.is_nested()) return all_children(from, to, can_cast);
  if (from.id() == to.id() || (is_datetime(from) && is_datetime(to))) return true;
  if (from.is(TypeId::string)) return !to.is(TypeId::null);
  const auto meets_number = [](const Type& number, const Type& other) {
    return number.is_numeric() && (other.is_numeric() || other.is(TypeId::boolean) || other.is(TypeId::timestamp) ||
                                   (other.is_ansi_interval() && is_exact(number)));
  };
  return meets_number(from, to) || meets_number(to, from);
}

bool can_try_cast(const Type& from, const Type& to) {
  if (!same_nesting(from, to)) return can_cast(from, to);
  return all_children(from, to, can_try_cast) && !(from.is(TypeId::map) && is_risky(from.child(), to.child()));
}

[[noreturn]] void fail_cast_types(const Type& from, const Type& to) {
  const auto between = [&](auto one, auto other) { return (one(from) && other(to)) || (one(to) && other(from)); };
  const auto is_date = [](const Type& type) { return type.is(TypeId::date); };
  const bool by_function = between(is_date, [](const Type& type) { return type.is_numeric(); });
  const bool without_ansi = (from.is_integer() && to.is(TypeId::binary)) || (is_date(from) && to.is(TypeId::boolean)) ||
                            between([](const Type& type) { return type.is(TypeId::timestamp); },
                                    [](const Type& type) { return type.is(TypeId::boolean); });
  fail(by_function    ? "DATATYPE_MISMATCH.CAST_WITH_FUNC_SUGGESTION"
       : without_ansi ? "DATATYPE_MISMATCH.CAST_WITH_CONF_SUGGESTION"
                      : "DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION",
       fmt::format("cannot cast {} to {}{}", from.sql(), to.sql(),
                   !by_function    ? ""
                   : is_date(from) ? "; use unix_date()"
                                   : "; use date_from_unix_date()"));
}

/// Beside a decimal, an integer literal counts for the digits that it has, and not for those of its type.
Type decimal_type_of(const Expr& operand) {
  const bool counted = operand.is_literal() && operand.type.is_integer() && !operand.type.is(TypeId::int8);
  return counted && !operand.value.is_null() ? type_of_decimal({operand.value.wide(), 0})
                                             : as_decimal_type(operand.type);
}

}  // namespace

std::optional<Type> widen(const Type& a, const Type& b, Widening widening) {
  if (same_nesting(a, b)) return widen_nested(a, b, widening);
  if (a == b || b.is(TypeId::null)) return a;
  if (a.is(TypeId::null)) return b;
  if (a.is_numeric() && b.is_numeric()) return widen_numbers(a, b, widening);
  if (is_datetime(a) && is_datetime(b))
    return a.is(TypeId::timestamp) || b.is(TypeId::timestamp) ? TypeId::timestamp : TypeId::timestamp_ntz;
  if (a.is_ansi_interval() && a.id() == b.id())
    return Type::interval(std::min(a.first_unit(), b.first_unit()), std::max(a.last_unit(), b.last_unit()));
  if (widening == Widening::strings && (a.is(TypeId::string) || b.is(TypeId::string)))
    return promote_string(a.is(TypeId::string) ? b : a);
  return std::nullopt;
}

bool is_lossless(const Type& from, const Type& to) {
  if (from == to || from.is(TypeId::null)) return true;
  if (from.is_integer() && to.is_integer()) return from.id() < to.id();
  if (to.is(TypeId::float64)) return from.is_numeric() && from.id() != TypeId::int64 && from.id() != TypeId::decimal;
  if (!is_exact(from) || !to.is(TypeId::decimal)) return false;
  const Type digits = as_decimal_type(from);
  return digits.scale() <= to.scale() && digits.precision() - digits.scale() <= to.precision() - to.scale();
}

std::optional<Type> common_type(const Type& a, const Type& b) { return widen(a, b, Widening::strings); }

std::optional<Type> comparison_type(const Type& a, const Type& b) { return same_shape(a, b) ? a : common_type(a, b); }

bool can_coerce(const Type& from, const Type& to) {
  return (from.is(TypeId::string) && is_atomic(to)) || can_store(from, to);
}

bool can_store(const Type& from, const Type& to) {
  if (from.is(TypeId::null)) return true;
  if (from.is_nested()) return all_children(from, to, can_store);
  return from.id() == to.id() || to.is(TypeId::string) || (from.is_numeric() && to.is_numeric()) ||
         (is_datetime(from) && is_datetime(to));
}

ExprPtr cast_to(const ExprPtr& expr, const Type& type, bool is_try) {
  const Type& from = expr->type;
  if (from == type) return expr;
  if (!(is_try ? can_try_cast : can_cast)(from, type)) fail_cast_types(from, type);
  if (expr->is_literal() && expr->value.is_null()) return literal(type, {});
  // No decimal stands for NaN or an infinity.
  return make_call(is_try ? "try_cast" : "cast", type, {expr}, is_try || (from.is_float() && type.is(TypeId::decimal)));
}

void coerce_argument(CallSite& site, std::size_t index, const Type& type) {
  if (!can_coerce(site.args[index]->type, type)) fail_argument_type(site, index, type.sql());
  site.args[index] = cast_to(site.args[index], type);
}

void fail_argument_type(const CallSite& site, std::size_t index, std::string_view wanted) {
  fail("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", fmt::format("argument {} of `{}` must be {}, and is {}", index + 1,
                                                              site.name, wanted, site.args[index]->type.sql()));
}

Type unify(std::span<ExprPtr> exprs, std::string_view function) { return unify(exprs, function, Widening::strings); }

Type unify(std::span<ExprPtr> exprs, std::string_view function, Widening widening) {
  Type type;
  for (const ExprPtr& expr : exprs) {
    const auto wider = widen(type, expr->type, widening);
    if (!wider)
      fail("DATATYPE_MISMATCH.DATA_DIFF_TYPES", fmt::format("`{}` needs values of one type, and has both {} and {}",
                                                            function, type.sql(), expr->type.sql()));
    type = *wider;
  }
  for (ExprPtr& expr : exprs) expr = cast_to(expr, type);
  return type;
}

std::function<ExprPtr(CallSite&)> signature(std::vector<Type> parameters, Type result, bool makes_nulls) {
  return [parameters = std::move(parameters), result = std::move(result), makes_nulls](CallSite& site) {
    for (std::size_t i = 0; i < site.args.size(); ++i)
      coerce_argument(site, i, parameters[std::min(i, parameters.size() - 1)]);
    return make_call(site.name, result, site.args, makes_nulls);
  };
}

void coerce_operands(CallSite& site, bool is_try) {
  const Type a = site.args[0]->type;
  const Type b = site.args[1]->type;
  if (is_exact(a) && is_exact(b) && (a.is(TypeId::decimal) || b.is(TypeId::decimal))) {
    for (ExprPtr& arg : site.args) arg = cast_to(arg, decimal_type_of(*arg));
    return;
  }
  const auto type = same_shape(a, b) ? a : widen(a, b, a.is_nested() ? Widening::tightest : Widening::strings);
  if (!type)
    fail("DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES",
         fmt::format("the operands of `{}` have incompatible types, {} and {}", site.name, a.sql(), b.sql()));
  for (ExprPtr& arg : site.args) arg = cast_to(arg, *type, is_try && arg->type.is(TypeId::string));
}

void fail_operand_type(const CallSite& site, std::string_view wanted) {
  fail("DATATYPE_MISMATCH.BINARY_OP_WRONG_TYPE",
       fmt::format("the operands of `{}` must be {}, and are {}", site.name, wanted, site.args[0]->type.sql()));
}

void coerce_to_number(CallSite& site, std::size_t index) {
  const Type& type = site.args[index]->type;
  if (type.is_numeric()) return;
  if (!can_coerce(type, TypeId::float64)) fail_argument_type(site, index, "NUMERIC");
  site.args[index] = cast_to(site.args[index], TypeId::float64);
}

void check_orderable(const CallSite& site, const Type& type) {
  if (!type.is_orderable())
    fail("DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", fmt::format("`{}` cannot compare {}", site.name, type.sql()));
}

ExprPtr with_nullable(const ExprPtr& call, bool nullable) {
  Expr copy = *call;
  copy.nullable = nullable;
  return std::make_shared<const Expr>(std::move(copy));
}

}  // namespace sluice::sql
