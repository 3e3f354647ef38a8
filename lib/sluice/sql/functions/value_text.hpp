// Values of any type as CAST(... AS STRING) writes them.
#pragma once
#include <string>

#include "sluice/sql/columns/vector.hpp"
#include "sluice/sql/types/time_zone.hpp"

namespace sluice::sql {

/// Appends a row of a vector of any encoding. A null is "null", as it is inside a nested value.
void append_value_text(std::string& out, const Vector& vector, std::size_t row, const TimeZone& zone);

}  // namespace sluice::sql
