// Spark's rules for converting between types, with ANSI mode on.
#pragma once
#include "sluice/sql/functions/function.hpp"

namespace sluice::sql {

/// The narrowest type that both widen to, as for a union, a CASE or an array. Nothing if there is none.
[[nodiscard]] std::optional<Type> common_type(const Type& a, const Type& b);
/// What both sides of a comparison or an IN are cast to.
[[nodiscard]] std::optional<Type> comparison_type(const Type& a, const Type& b);
/// Whether a function that wants `to` takes `from`.
[[nodiscard]] bool can_coerce(const Type& from, const Type& to);
/// Whether INSERT puts `from` in a column of `to`.
[[nodiscard]] bool can_store(const Type& from, const Type& to);

/// CAST, or TRY_CAST. It returns `expr` if that has the type already, and throws DATATYPE_MISMATCH if no value could.
[[nodiscard]] ExprPtr cast_to(const ExprPtr& expr, const Type& type, bool is_try = false);
/// Casts an argument in place, or throws DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE.
void coerce_argument(CallSite& site, std::size_t index, const Type& type);
/// `wanted` is as "ARRAY" or "NUMERIC".
[[noreturn]] void fail_argument_type(const CallSite& site, std::size_t index, std::string_view wanted);
/// Casts them all to their common type, which it returns, or throws DATATYPE_MISMATCH.DATA_DIFF_TYPES.
Type unify(std::span<ExprPtr> exprs, std::string_view function);

/// A binding that coerces the arguments to `parameters`, whose last serves any further ones.
[[nodiscard]] std::function<ExprPtr(CallSite&)> signature(std::vector<Type> parameters, Type result,
                                                          bool makes_nulls = false);

/// Casts a whole vector of any encoding, as CAST or TRY_CAST would.
[[nodiscard]] VectorPtr cast_vector(const VectorPtr& vector, const Type& type, const Environment& environment,
                                    bool is_try = false);
/// As CAST(value AS STRING), and "NULL" for a null.
[[nodiscard]] std::string to_text(const Value& value, const Type& type, const Environment& environment);

}  // namespace sluice::sql
