// Brings the rows of a dataset of Batches to the driver.
#pragma once
#include "sluice/scheduler/lineage.hpp"
#include "sluice/sql/columns/vector.hpp"

namespace sluice::sql {

/// An action whose tasks each give up to `most` rows.
[[nodiscard]] scheduler::DatasetPtr collector(const scheduler::DatasetPtr& batches, const std::string& name,
                                              std::uint64_t most = UINT64_MAX);
[[nodiscard]] std::vector<Batch> unpack_batches(const std::vector<SharedBytes>& results);

}  // namespace sluice::sql
