// Operations that pass rows on untouched, and so need not know their type.
#pragma once
#include "sluice/rdd/partitions.hpp"
#include "sluice/rdd/recipe.hpp"

namespace sluice::rdd {

[[nodiscard]] DatasetPtr concatenate(std::vector<DatasetPtr> inputs);
[[nodiscard]] DatasetPtr coalesce(const DatasetPtr& input, Partitions partitions);
[[nodiscard]] DatasetPtr with_task_cores(const DatasetPtr& input, unsigned cores);

}  // namespace sluice::rdd
