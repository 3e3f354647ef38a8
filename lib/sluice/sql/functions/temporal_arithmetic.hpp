// Arithmetic on dates, timestamps and intervals.
#pragma once
#include "sluice/sql/functions/function.hpp"

namespace sluice::sql {

[[nodiscard]] inline bool is_datetime(const Type& type) { return type.is(TypeId::date) || type.is_timestamp(); }

/// Binds "+", "-", "*", "/", "div", "negative", "positive", "abs", "signum", "try_add", "try_subtract", "try_multiply"
/// or "try_divide", under any of their aliases. Null unless an argument is a date, a timestamp or an interval; else it
/// returns the whole expression, or throws DATATYPE_MISMATCH. Call it before coercing anything.
[[nodiscard]] ExprPtr bind_temporal_arithmetic(CallSite& site);

}  // namespace sluice::sql
