// The names that Spark gives to expressions.
#pragma once
#include <unordered_map>

#include "sluice/sql/plan/syntax.hpp"
#include "sluice/sql/types/environment.hpp"

namespace sluice::sql::analyzer {

/// The text of the nodes for which it depends on how they were resolved.
using Spellings = std::unordered_map<const syntax::Expression*, std::string>;

/// As it appears within a longer name.
[[nodiscard]] std::string spell(const syntax::Expression& expression, const Spellings& spellings = {});
[[nodiscard]] std::string column_name(const syntax::Expression& expression, const Spellings& spellings);
/// Records the text of a literal if it depends on the time zone.
void spell_in_zone(const syntax::Expression& literal, const Environment& environment, Spellings& spellings);
/// Records the text of a call if it depends on the types of `args`, which are its own as they were bound.
void spell_by_types(const syntax::Expression& call, const Exprs& args, const Type& result, Spellings& spellings);

}  // namespace sluice::sql::analyzer
