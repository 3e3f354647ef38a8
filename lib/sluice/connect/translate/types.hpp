// What the files of this folder share about types, beyond translate.hpp.
#pragma once
#include <string>
#include <vector>

#include "sluice/sql/types/type.hpp"

namespace sluice::connect {

struct DescribedSchema {
  sql::Schema fields;
  /// JSON or "" for each field, or none at all.
  std::vector<std::string> metadata = {};
};

/// As schema_of_text().
[[nodiscard]] DescribedSchema described_schema_of(std::string_view text);
/// Throws SqlError if there is no such type.
[[nodiscard]] sql::Type decimal_type(std::int64_t precision, std::int64_t scale);

}  // namespace sluice::connect
