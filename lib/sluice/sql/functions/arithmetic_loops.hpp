// Arithmetic on whole vectors, for the common types and values.
#pragma once
#include "sluice/sql/columns/vector.hpp"

namespace sluice::sql {

enum class Arithmetic : std::uint8_t { add, subtract, multiply, divide, quotient, remainder, pmod };

/// Fills the values of `out` from operands that are flat or constant, and of its type unless they are decimals.
/// Returns false if it has no loop for them, or if some row, perhaps a null one, overflows or divides by zero.
[[nodiscard]] bool compute_quickly(Arithmetic operation, const Vector& a, const Vector& b, Vector& out);

}  // namespace sluice::sql
