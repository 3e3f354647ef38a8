// Fits of the convex models and k-means, to features that are already cached.
#include <sluice/ml/ml.hpp>

#include "workload.hpp"

namespace {

namespace ml = sluice::ml;

/// Times fit(points).
template <class Fit>
Workload::Prepare on_points(Fit fit) {
  return [fit](const Bench& bench) -> Timed {
    const std::string path = bench.folder + "/points.h5";
    const sluice::Rdd rows = bench.context.hdf5<std::vector<double>>(path, "features");
    const sluice::Rdd labels = bench.context.hdf5<double>(path, "labels", sluice::Partitions{rows.num_partitions()});
    return [fit, points = ml::Features::from_rows(rows.zip(labels))] { return fit(points); };
  };
}

const Workload kKMeans("kmeans", on_points([](const ml::Features& points) {
                         const ml::KMeansOptions options{
                             .k = 32, .start = ml::KMeansStart::random, .max_rounds = 10, .tolerance = 0, .seed = 1};
                         return static_cast<std::int64_t>(ml::fit_kmeans(points, options).summary.rounds);
                       }));

const Workload kLogistic("logreg", on_points([](const ml::Features& points) {
                           return static_cast<std::int64_t>(
                               ml::fit_logistic_regression(points, {.max_rounds = 20, .tolerance = 0}).summary.rounds);
                         }));

const Workload kLinear("linreg", on_points([](const ml::Features& points) {
                         return ml::fit_linear_regression(points).summary.loss;
                       }));

const Workload kPca("pca", on_points([](const ml::Features& points) {
                      return ml::fit_pca(points, {.k = 8}).explained_variance.front();
                    }));

}  // namespace
