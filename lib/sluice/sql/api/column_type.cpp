#include "sluice/sql/api/column_type.hpp"

#include <fmt/format.h>

#include "sluice/sql/types/error.hpp"

namespace sluice::sql {

void fail_null(std::string_view name) {
  fail("NOT_NULL_ASSERT_VIOLATION", fmt::format("there is a null in {}; read it into a std::optional", name));
}

void fail_unsigned(Int128 value) {
  fail("CAST_OVERFLOW", fmt::format("{} does not fit the unsigned type that it is read into", value));
}

void fail_array_size(std::size_t size, std::size_t wanted) {
  fail("INVALID_ARRAY_INDEX",
       fmt::format("an array of {} elements cannot be read into a std::array of {}", size, wanted));
}

}  // namespace sluice::sql
