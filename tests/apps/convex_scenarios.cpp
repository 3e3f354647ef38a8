// Fits that are stopped or lose a rank midway, for convex_test.sh.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <csignal>
#include <sluice/ml/ml.hpp>

#include "support/scenario.hpp"

namespace sluice::test {
namespace {

/// Columns that are correlated and have no clear clusters or components, so that each fit takes many rounds.
ml::Features slow_features(Context& context) {
  const auto row_of = [](std::int64_t number) {
    Random random(number);
    ml::Labelled<> row{std::vector<double>(150)};
    for (double& value : row.features) value = random.uniform();
    row.label = std::floor(row.features[0] + row.features[1] + random.uniform());
    for (std::size_t c = 1; c < row.features.size(); ++c) row.features[c] += 0.9 * row.features[c - 1];
    return row;
  };
  return ml::Features::from_rows(context.range(0, 40'000, Partitions{7}).map(row_of));
}

/// The process of the last rank.
pid_t some_executor(Context& context) {
  const auto own_process = [](Gang& /*gang*/, auto& /*rows*/, auto emit) { emit(getpid()); };
  return context.range(0, 1).barrier().map_partitions<pid_t>(own_process).collect().back();
}

/// fit logistic|lasso|kmeans|pca, with MISHAP=stop or kill in its second round. Prints the first round that it heard
/// of, and then the model's numbers.
const Scenario kFit("fit", [](Context& context, const Arguments& arguments) {
  const std::string mishap = std::getenv("MISHAP") != nullptr ? std::getenv("MISHAP") : "";
  const ml::Features features = slow_features(context);
  const pid_t victim = mishap == "kill" ? some_executor(context) : getpid();
  std::vector<std::size_t> rounds;
  const ml::OnProgress watch = [&](const ml::Progress& progress) {
    rounds.push_back(progress.round);
    if (rounds.size() == 2 && !mishap.empty()) ::kill(victim, mishap == "kill" ? SIGKILL : SIGTERM);
  };

  const std::string& kind = arguments.at(0);
  std::vector<double> numbers;
  if (kind == "logistic") numbers = ml::fit_logistic_regression(features, {.penalty = 1e-3}, watch).coefficients.values;
  if (kind == "lasso")
    numbers = ml::fit_linear_regression(features, {.penalty = 1e-4, .l1_ratio = 1}, watch).coefficients;
  if (kind == "kmeans")
    numbers = ml::fit_kmeans(features, {.k = 12, .attempts = 2, .max_rounds = 40}, watch).centres.values;
  if (kind == "pca") numbers = ml::fit_pca(features, {.k = 3, .tolerance = 1e-10}, watch).components.values;
  fmt::print("{}\n{}\n", rounds.empty() ? 0 : rounds.front(), fmt::join(numbers, "\n"));
});

}  // namespace
}  // namespace sluice::test
