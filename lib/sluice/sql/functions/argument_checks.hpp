// Checks of a call's arguments that the functions of groups, windows and nested values share.
#pragma once
#include "sluice/sql/functions/function.hpp"

namespace sluice::sql {

/// Throws DATATYPE_MISMATCH.`subclass`, naming the function.
[[noreturn]] void fail_mismatch(const CallSite& site, std::string_view subclass, const std::string& why);
/// For an argument that is never cast, unless it is a null of no type.
void require_type(CallSite& site, std::size_t index, const Type& type);
void require_orderable(const CallSite& site, const Type& type);
/// Coerces an argument, which must be foldable, and replaces it by a literal of its value, which it returns.
Value fold_argument(CallSite& site, std::size_t index, const Type& type);
/// The same, and it must not be null.
Value fold_present_argument(CallSite& site, std::size_t index, const Type& type);
[[nodiscard]] bool holds_map(const Type& type);

/// Of the site's function and arguments, and nullable or not whatever they are.
[[nodiscard]] ExprPtr typed_call(const CallSite& site, Type type, bool nullable = true, Value value = {});

}  // namespace sluice::sql
