// How Spark writes a call in the name of a column.
#pragma once
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sluice/sql/types/type.hpp"

namespace sluice::sql {

/// A call of `function`, which is in lower case, given the texts of its arguments.
[[nodiscard]] std::string call_name(std::string_view function, std::vector<std::string> args, bool distinct = false);

/// Whether typed_call_name() may have a name for it.
[[nodiscard]] bool is_named_by_types(std::string_view function, std::span<const Type> types);
/// Nothing unless Spark takes the call for another because of these types, as it takes `date + 1` for date_add.
[[nodiscard]] std::optional<std::string> typed_call_name(std::string_view function, std::vector<std::string> args,
                                                         std::span<const Type> types, const Type& result);

}  // namespace sluice::sql
