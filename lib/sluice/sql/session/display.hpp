// Results as text.
#pragma once
#include <optional>
#include <string>

#include "sluice/sql/columns/vector.hpp"
#include "sluice/sql/types/environment.hpp"

namespace sluice::sql {

/// Calls `take` with each row, its values as by CAST(value AS STRING). The views last only for the call.
void for_each_text_row(std::span<const Batch> batches, const Environment& environment,
                       FunctionRef<void(std::span<const std::optional<std::string_view>>)> take);

struct TableStyle {
  /// Any more are left out, and a line says so.
  std::size_t most_rows = ~std::size_t{0};
  /// Longer values are cut short, and all are aligned to the right. With 0 they are whole, and aligned to the left.
  std::size_t most_width = 0;
};

/// As Spark's show(). Control characters are escaped, so that no value can act on a terminal.
[[nodiscard]] std::string draw_table(const Schema& schema, std::span<const Batch> batches,
                                     const Environment& environment, TableStyle style = {});
/// As Spark's printSchema(), to a depth of `levels`.
[[nodiscard]] std::string draw_schema(const Schema& schema, std::size_t levels = ~std::size_t{0});
/// With control characters escaped, but for line ends if it may have `lines`.
[[nodiscard]] std::string printable(std::string_view text, bool lines = false);

}  // namespace sluice::sql
