#include "sluice/ml/progress.hpp"

#include <fmt/format.h>

#include "sluice/base/error.hpp"

namespace sluice::ml {

void check_tolerance(std::string_view what, double tolerance) {
  if (!(tolerance >= 0)) throw UsageError(fmt::format("{} needs a tolerance of 0 or more, not {}", what, tolerance));
}

}  // namespace sluice::ml
