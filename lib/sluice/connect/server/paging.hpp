// Brings a result of any size to the driver, a part at a time.
#pragma once
#include "sluice/scheduler/lineage.hpp"
#include "sluice/sql/columns/vector.hpp"

namespace sluice::connect {

/// Passes the rows of a dataset of Batches to `sink`, in order. No job runs while `sink` does, so it may take its time,
/// and it may throw to stop. It gets an empty batch before each job.
///
/// Partitions are fetched in waves, within a share each of what the driver may hold; a small result takes one job. A
/// partition that is over its share is computed into a shuffle instead, which can spill, and read from there by pages.
void fetch_rows(const scheduler::DatasetPtr& batches, sql::BatchSink sink);

/// Passes on slices of about `bytes` at most, unless one row is larger, and tells their sizes.
void in_slices(const sql::Batch& batch, std::size_t bytes, FunctionRef<void(const sql::Batch&, std::size_t)> sink);

}  // namespace sluice::connect
