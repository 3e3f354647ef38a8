// Reads some row groups of a Parquet file.
#pragma once
#include "sluice/sql/sources/file_format.hpp"

namespace sluice::sql {

/// The part counts row groups, and may end past the last.
[[nodiscard]] std::unique_ptr<Reader> read_parquet(const PartContext& context, bool verify_checksums, bool read_once);

}  // namespace sluice::sql
