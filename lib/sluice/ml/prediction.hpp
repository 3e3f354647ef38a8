// What a model says of one row.
#pragma once
#include <limits>

namespace sluice::ml {

/// Fields that do not apply are NaN.
struct Prediction {
  static constexpr double kNone = std::numeric_limits<double>::quiet_NaN();

  double value = kNone;  ///< a number, a class's label or a cluster's index
  double label = kNone;  ///< the row's own
  /// A classifier's probability for its greatest class, or the squared distance to a cluster's centre.
  double score = kNone;
  double label_probability = kNone;  ///< a classifier's probability for the row's own label
};

}  // namespace sluice::ml
