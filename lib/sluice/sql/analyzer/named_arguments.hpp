// Arguments that are given as `name => value`.
#pragma once
#include "sluice/sql/plan/syntax.hpp"

namespace sluice::sql::analyzer {

/// The arguments by position, with defaults for those left out. As in Spark, few functions name their parameters.
[[nodiscard]] syntax::Expressions by_position(std::string_view function, const syntax::Expressions& args);

}  // namespace sluice::sql::analyzer
