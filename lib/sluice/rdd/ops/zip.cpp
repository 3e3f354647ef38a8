#include "sluice/rdd/ops/zip.hpp"

#include <fmt/format.h>

namespace sluice::rdd {

DatasetPtr side_by_side(const DatasetPtr& left, const DatasetPtr& right, std::string_view name, Recipe recipe) {
  if (left->partitions != right->partitions) {
    throw UsageError(fmt::format("{} needs datasets with as many partitions as each other, and these have {} and {}",
                                 name, left->partitions, right->partitions));
  }
  DatasetSpec spec = step_after(left, name, std::move(recipe));
  spec.parents.push_back(right);
  return add(std::move(spec));
}

void refuse_uneven_zip() {
  throw UsageError("zip needs as many rows on both sides in each partition; otherwise join on zip_with_index");
}

DatasetPtr zip_with_index(const DatasetPtr& input, Recipe recipe) {
  return add(with_survey(step_after(input, "zip_with_index", std::move(recipe), {.keeps_count = true}),
                         counter(input, "zip_with_index", true), [](const std::vector<SharedBytes>& counts) {
                           return serial::to_bytes(offsets_from(counts));
                         }));
}

}  // namespace sluice::rdd
