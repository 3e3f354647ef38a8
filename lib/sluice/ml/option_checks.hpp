// Refuses the options of a fit that are out of range.
#pragma once
#include <fmt/format.h>

#include <cmath>
#include <string_view>

#include "sluice/base/error.hpp"

namespace sluice::ml {

/// Each check throws a UsageError that names the algorithm, the option and its value. NaN and infinity pass none.
class OptionChecks {
 public:
  explicit OptionChecks(std::string_view algorithm) : algorithm_(algorithm) {}

  void positive(std::string_view name, double value) const { require(value > 0, name, value, "above 0"); }
  void not_negative(std::string_view name, double value) const { require(value >= 0, name, value, "0 or more"); }
  void within(std::string_view name, double value, double least, double most) const {
    require(value >= least && value <= most, name, value, fmt::format("from {} to {}", least, most));
  }

 private:
  void require(bool holds, std::string_view name, double value, std::string_view range) const {
    if (!holds || !std::isfinite(value))
      throw UsageError(fmt::format("{}: {} must be {}, not {}", algorithm_, name, range, value));
  }

  std::string_view algorithm_;
};

}  // namespace sluice::ml
