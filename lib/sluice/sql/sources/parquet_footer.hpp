// What a Parquet file says about itself, parsed once a rank.
#pragma once
#include <parquet/type_fwd.h>

#include "sluice/sql/sources/parquet_plain.hpp"
#include "sluice/sql/sources/table.hpp"

namespace sluice::sql {

inline constexpr std::string_view kParquet = "Parquet";
/// The key under which Spark records a file's schema.
inline constexpr std::string_view kSparkSchemaKey = "org.apache.spark.sql.parquet.row.metadata";

/// A top-level column.
struct ParquetColumn {
  std::vector<int> leaves;
  std::optional<PlainDecoder> plain;  ///< only if it is not nested, and is of a usual type
};

struct ParquetFooter {
  std::shared_ptr<parquet::FileMetaData> metadata;
  Schema schema;
  std::vector<ParquetColumn> columns;  ///< one for each field
  bool has_julian_dates = false;       ///< as Spark 2 wrote them before 1582
};

/// Thread-safe. It keeps the latest few megabytes of footers, but only a few of files that are `read_once`. Throws
/// SqlError if the file is not Parquet.
[[nodiscard]] std::shared_ptr<const ParquetFooter> read_footer(const io::InputFile& file, bool read_once = false);

/// What ParquetFooter::schema assumes of the library's Arrow reader.
[[nodiscard]] parquet::ArrowReaderProperties arrow_reader_properties();

}  // namespace sluice::sql
