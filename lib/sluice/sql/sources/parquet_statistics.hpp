// Statistics from Parquet footers: exact ones to skip row groups by, and estimates to order joins by.
#pragma once
#include "sluice/sql/sources/parquet_footer.hpp"

namespace sluice::sql {

/// Of one column in one row group, read as `type`. It holds only what is certain.
[[nodiscard]] ColumnStatistics chunk_statistics(const ParquetColumn& column, const parquet::RowGroupMetaData& group,
                                                const Type& type);

[[nodiscard]] TableStatistics estimate_parquet(std::span<const io::InputFile> files, const Schema& schema,
                                               bool read_once);

}  // namespace sluice::sql
