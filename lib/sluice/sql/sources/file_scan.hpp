// What the tasks of a scan of files are given.
#pragma once
#include "sluice/sql/sources/file_format.hpp"

namespace sluice::sql {

/// An option that a table sets for its format: the schema is from infer_schema(), and not the user's.
inline constexpr std::string_view kInferredOption = "sluice.inferred";
/// One that a stream sets: nothing that is known of a file will be wanted again.
inline constexpr std::string_view kReadOnceOption = "sluice.readOnce";

/// Where a column of a table comes from.
struct ColumnSource {
  bool is_partition = false;
  std::size_t index = 0;  ///< among the partition columns, or among the files' own
};

struct FileScan {
  std::string format;
  SourceOptions options;
  Schema file_schema;
  Schema partition_schema;
  std::vector<ColumnSource> columns;  ///< one for each of the scan's fields
};

struct ScanPart {
  io::InputFile file;
  FilePart part;
  std::vector<Value> partition;
};

/// Its arguments are a FileScan, and its split is a std::vector<ScanPart>.
[[nodiscard]] std::unique_ptr<Reader> open_file_scan(const ReaderContext& context);

/// The file whose rows the calling thread is passing on. Null if there is none.
[[nodiscard]] const io::InputFile* file_being_read();

/// The files that a table reads; none if it is of another kind.
[[nodiscard]] std::span<const io::InputFile> files_of(const Table& table);

}  // namespace sluice::sql
