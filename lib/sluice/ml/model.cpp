#include "sluice/ml/model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace sluice::ml {

void check_row(std::string_view what, std::span<const double> row, std::size_t columns) {
  if (row.size() != columns)
    throw UsageError(fmt::format("{} was fitted to {} features, but the row has {}", what, columns, row.size()));
  for (std::size_t c = 0; c < columns; ++c)
    if (!std::isfinite(row[c]))
      throw UsageError(fmt::format("{} needs finite features, but the row has {} in column {}", what, row[c], c));
}

void classify(MatrixView probabilities, std::span<const double> classes, std::span<const double> labels,
              std::span<Prediction> out) {
  for (std::size_t r = 0; r < probabilities.rows; ++r) {
    const std::span<const double> row = probabilities.row(r);
    out[r].value = classes[std::ranges::max_element(row) - row.begin()];
    out[r].score = row.back();
    if (labels.empty()) continue;
    const auto at = std::ranges::lower_bound(classes, labels[r]);
    out[r].label_probability = at != classes.end() && *at == labels[r] ? row[at - classes.begin()] : 0;
  }
}

}  // namespace sluice::ml
