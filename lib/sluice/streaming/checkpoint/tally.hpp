// Measures a dataset of Batches in one job, which also brings back the rows if they are few.
#pragma once
#include "sluice/scheduler/lineage.hpp"
#include "sluice/sql/columns/vector.hpp"

namespace sluice::streaming {

/// How much each task may bring back.
struct Allowance {
  std::uint64_t rows = UINT64_MAX;
  std::uint64_t bytes = UINT64_MAX;
};

struct Tally {
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
  /// Of each partition, in order.
  std::vector<sql::Batch> first_rows = {};
  bool has_all_rows = true;
};

[[nodiscard]] Tally tally(const scheduler::DatasetPtr& batches, Allowance allowance);

}  // namespace sluice::streaming
