#include "sluice/rdd/recipe.hpp"

#include <numeric>

#include "sluice/scheduler/driver.hpp"

namespace sluice::rdd {

DatasetSpec step_after(const DatasetPtr& parent, std::string_view name, Recipe recipe, StepKind kind) {
  DatasetSpec spec{.name = std::string(name), .partitions = parent->partitions, .recipe = std::move(recipe)};
  spec.parents = {parent};
  if (parent->partitioning && (kind.keeps_rows || (kind.keeps_keys && !parent->partitioning->whole_row)))
    spec.partitioning = parent->partitioning;
  if (kind.keeps_count) {
    spec.sized_like = parent->sized_like;
    spec.sizes = parent->sizes;
  }
  spec.pulls = kind.pulls;
  spec.internal = kind.internal;
  spec.rehearsal = kind.rehearsal;
  return spec;
}

DatasetPtr add(DatasetSpec spec) {
  const auto driver = scheduler::driver_of(spec.shuffle ? *spec.shuffle->writer : *spec.parents.front());
  return driver->adopt(std::move(spec));
}

DatasetPtr derive(const DatasetPtr& parent, std::string_view name, Recipe recipe, StepKind kind) {
  return add(step_after(parent, name, std::move(recipe), kind));
}

DatasetSpec with_survey(DatasetSpec spec, DatasetPtr action, Conclude conclude) {
  spec.survey = std::make_unique<scheduler::Survey>(scheduler::Survey{std::move(action), std::move(conclude), {}});
  return spec;
}

std::string describe(const DatasetPtr& dataset) {
  std::string text;
  scheduler::driver_of(*dataset)->exclusively([&] { text = describe_lineage(*dataset); });
  return text;
}

std::vector<SharedBytes> run_action(const DatasetPtr& action) { return run_action(action, 0, action->partitions); }

std::vector<SharedBytes> run_action(const DatasetPtr& action, PartitionId first, PartitionId count) {
  std::vector<PartitionId> partitions(count);
  std::iota(partitions.begin(), partitions.end(), first);
  return scheduler::driver_of(*action)->run(*action, std::move(partitions));
}

}  // namespace sluice::rdd
