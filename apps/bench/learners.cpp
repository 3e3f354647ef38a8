// Boosted trees, the perceptron and ALS. Each result is the loss on the training rows.
#include <sluice/ml/als.hpp>
#include <sluice/ml/boosted_trees.hpp>
#include <sluice/ml/perceptron.hpp>
#include <sluice/ml/readers.hpp>

#include "workload.hpp"

namespace {

namespace ml = sluice::ml;

ml::Features points(const Bench& bench) { return ml::read_hdf5(bench.context, bench.folder + "/points.h5"); }

Timed gbt(const Bench& bench) {
  return
      [features = points(bench)] { return ml::fit_boosted_trees(features, {.rounds = 20, .depth = 5}).summary.loss; };
}

Timed mlp(const Bench& bench) {
  return [features = points(bench)] {
    return ml::fit_perceptron(features, {.hidden = {64}, .max_rounds = 1, .batch_rows = 1024}).summary.loss;
  };
}

/// The first quarter of the edges are the ratings.
Timed als(const Bench& bench) {
  const auto edges = ml::read_ratings(bench.context, bench.folder + "/edges.txt", {.labels = ml::Labels::none}).cache();
  const auto ratings =
      edges.zip_with_index()
          .filter([quarter = edges.count() / 4](const auto& edge) { return std::cmp_less(edge.second, quarter); })
          .map([](const auto& edge) {
            const auto [user, item, unrated] = edge.first;
            return ml::Rating{user, item, static_cast<double>(1 + (user + item) % 5)};
          })
          .repartition(sluice::Partitions{edges.num_partitions()})
          .cache();
  (void)ratings.count();
  edges.unpersist();
  return [ratings] { return ml::fit_als(ratings, {.rank = 10, .rounds = 5}).summary.loss; };
}

const std::array kWorkloads{Workload("gbt", gbt), Workload("mlp", mlp), Workload("als", als)};

}  // namespace
