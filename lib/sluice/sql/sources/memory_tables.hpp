// Tables that are not files.
#pragma once
#include "sluice/sql/sources/table.hpp"

namespace sluice::sql {

/// One column, "id", from `start` up to but not including `end`.
[[nodiscard]] TablePtr range_table(std::int64_t start, std::int64_t end, std::int64_t step,
                                   std::optional<std::uint32_t> partitions = {});
/// Rows that the driver has.
[[nodiscard]] TablePtr local_table(Schema schema, std::vector<Batch> batches);
/// The rows of `dataset` are Batches. Without `rows`, it is taken to be large.
[[nodiscard]] TablePtr dataset_table(std::string name, Schema schema, std::shared_ptr<scheduler::Dataset> dataset,
                                     std::optional<double> rows = {});

/// Whether range_table() made it, or local_table().
[[nodiscard]] bool is_range(const Table& table);
[[nodiscard]] bool is_local(const Table& table);

}  // namespace sluice::sql
