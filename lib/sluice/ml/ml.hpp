// Everything that a program needs for machine learning.
#pragma once
#include "sluice/ml/als.hpp"                  // IWYU pragma: export
#include "sluice/ml/boosted_trees.hpp"        // IWYU pragma: export
#include "sluice/ml/kmeans.hpp"               // IWYU pragma: export
#include "sluice/ml/linear_regression.hpp"    // IWYU pragma: export
#include "sluice/ml/logistic_regression.hpp"  // IWYU pragma: export
#include "sluice/ml/metrics.hpp"              // IWYU pragma: export
#include "sluice/ml/pca.hpp"                  // IWYU pragma: export
#include "sluice/ml/perceptron.hpp"           // IWYU pragma: export
#include "sluice/ml/readers.hpp"              // IWYU pragma: export
#include "sluice/ml/scaler.hpp"               // IWYU pragma: export
#include "sluice/ml/validation.hpp"           // IWYU pragma: export
