// What the bindings of operators share, beyond functions/coercion.hpp.
#pragma once
#include "sluice/sql/functions/function.hpp"

namespace sluice::sql {

/// Each allows all that the one before it does.
enum class Widening : std::uint8_t {
  tightest,  ///< to one of the two types, or between integers and floats
  decimals,  ///< and to a decimal that is wider than both, or from a decimal to a double
  strings,   ///< and from a string to whatever it meets
};

[[nodiscard]] std::optional<Type> widen(const Type& a, const Type& b, Widening widening);
Type unify(std::span<ExprPtr> exprs, std::string_view function, Widening widening);
/// Whether a cast keeps every value exactly.
[[nodiscard]] bool is_lossless(const Type& from, const Type& to);

/// A CAST that the query spells out. Unlike a bare integer literal, its result has all the digits of its type.
[[nodiscard]] ExprPtr explicit_cast(const ExprPtr& expr, const Type& type, bool is_try = false);
/// Casts the two arguments of a binary operator to one type, except that decimals keep their own. Throws
/// DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES. With `is_try`, a string that is no number becomes null.
void coerce_operands(CallSite& site, bool is_try = false);
[[noreturn]] void fail_operand_type(const CallSite& site, std::string_view wanted);
/// Makes a double of a string or a NULL, and throws unless the argument is numeric.
void coerce_to_number(CallSite& site, std::size_t index);
/// Throws DATATYPE_MISMATCH.INVALID_ORDERING_TYPE for maps and calendar intervals.
void check_orderable(const CallSite& site, const Type& type);

[[nodiscard]] ExprPtr with_nullable(const ExprPtr& call, bool nullable);
/// body(value), which may use its argument many times. Where copies of `value` could differ or be costly, it is
/// computed once and named.
[[nodiscard]] ExprPtr computed_once(const ExprPtr& value, FunctionRef<ExprPtr(const ExprPtr&)> body);

}  // namespace sluice::sql
