// The client's way to write a call, as ours.
#pragma once
#include <string>

#include "sluice/sql/plan/syntax.hpp"

namespace sluice::connect {

/// An UnresolvedFunction, whose `name` may be in any case. The result is always a Call, with no window. Whether there
/// is such a function, and whether the arguments suit it, is for the analyzer to say.
[[nodiscard]] sql::syntax::ExpressionPtr call_of(std::string name, sql::syntax::Expressions args, bool distinct);

}  // namespace sluice::connect
