// The characters that URLs and regular expressions let stand for themselves.
#pragma once
#include "sluice/sql/types/scanner.hpp"

namespace sluice::sql {

[[nodiscard]] constexpr bool is_alphanumeric(char c) { return is_ascii_letter(c) || is_ascii_digit(c); }

}  // namespace sluice::sql
