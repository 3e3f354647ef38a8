// What a reader asks of the labels in a file.
#pragma once
#include <cstdint>
#include <string_view>

namespace sluice::ml {

enum class Labels : std::uint8_t {
  none,     ///< a table has no label column, unless one is named
  unused,   ///< a table also has one if it has a column more than the model has features
  numbers,  ///< any finite number
  classes,  ///< whole numbers
};

[[nodiscard]] constexpr bool reads(Labels labels) { return labels == Labels::numbers || labels == Labels::classes; }

/// Why `label` is not of that kind, or nothing if it is.
[[nodiscard]] std::string_view label_fault(double label, Labels labels);

/// Throws BadLine.
[[nodiscard]] double parse_label(std::string_view text, Labels labels, bool decimal_comma = false);

}  // namespace sluice::ml
