// A Python function that takes whole partitions or whole groups, as a step of the lineage.
#pragma once
#include "sluice/connect/python/job.hpp"
#include "sluice/scheduler/lineage.hpp"

namespace sluice::connect::python {

struct PartitionFunction {
  Definition definition;
  sql::Schema input;
  sql::Schema output;
  /// Its input is then sorted by its first `keys` columns, and laid out as a Job's but for the last column.
  bool takes_groups = false;
  std::size_t keys = 0;
  std::size_t left_columns = 0;
  std::string time_zone = {};

  [[nodiscard]] Job job() const;
};

// The rows of these datasets are Batches.

[[nodiscard]] scheduler::DatasetPtr map_partitions(const scheduler::DatasetPtr& input, const std::string& name,
                                                   const PartitionFunction& function);
/// All partitions at once. Throws SqlError if there are more of them than slots.
[[nodiscard]] scheduler::DatasetPtr map_partitions_as_gang(const scheduler::DatasetPtr& input,
                                                           const PartitionFunction& function);

}  // namespace sluice::connect::python
