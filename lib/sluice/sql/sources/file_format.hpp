// What a format of files implements. Listing, key=value folders, buckets, packing and committing are done for it.
#pragma once
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sluice/sql/sources/options.hpp"
#include "sluice/sql/sources/table.hpp"

namespace sluice::sql {

/// A stretch of one file that can be read by itself.
struct FilePart {
  /// In the format's own unit: bytes, row groups or rows.
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  /// About how much of the file it is. Parts are packed into tasks by this.
  std::uint64_t bytes = 0;
};

/// It all outlives the reader, though not the vectors that the reader gives.
struct PartContext {
  const io::InputFile& file;
  FilePart part;
  /// The table's, without its partition columns. It may be the user's, or another file's: a file's columns are matched
  /// to it by name, and one that the file lacks is null.
  const Schema& schema;
  /// Reader::column(i) is schema[fields[i]]. There may be none.
  std::span<const std::size_t> fields;
  /// Takes statistics for each of `fields`. Its answer may turn to false as the scan goes on.
  const Pruner& may_match;
  executor::Task& task;  ///< add what is read to its input_bytes
};

/// Writes one new file. If it is destroyed before finish(), the caller removes the file.
class FileSink {
 public:
  virtual ~FileSink() = default;
  /// The columns have any encoding, and there is at least one row.
  virtual void write(const Batch& batch) = 0;
  /// Completes and closes the file, which may have no rows. The caller makes it durable.
  virtual void finish() = 0;
};

/// The driver makes one for each table, so it may keep the footers that it has read, and each task makes its own.
/// Only one thread uses it at a time.
class FileFormat {
 public:
  virtual ~FileFormat() = default;

  // On the driver.

  /// There is at least one file, though it may be empty.
  [[nodiscard]] virtual Schema infer_schema(std::span<const io::InputFile> files) = 0;
  /// Throws SqlError if the format cannot hold these columns. It is called before reading and before writing.
  virtual void check_schema(const Schema& /*schema*/, bool /*writing*/) {}
  /// Of all the files together, with columns as in `schema`. It may look at only some of many files.
  [[nodiscard]] virtual TableStatistics statistics(std::span<const io::InputFile> files, const Schema& schema) = 0;
  /// Parts of about `bytes` each, in order, which together hold every row once. There may be none.
  [[nodiscard]] virtual std::vector<FilePart> cut(const io::InputFile& file, std::uint64_t bytes) = 0;
  /// How the names of written files end, as ".snappy.parquet".
  [[nodiscard]] virtual std::string extension() = 0;

  // In tasks. The format outlives what these return.

  [[nodiscard]] virtual std::unique_ptr<Reader> open(const PartContext& context) = 0;
  [[nodiscard]] virtual std::unique_ptr<FileSink> create(const std::string& path, const Schema& schema,
                                                         executor::Task& task) = 0;
};

/// Checks the options that it knows. The arguments outlive the format. file_format.cpp lists these by name.
using MakeFormat = std::unique_ptr<FileFormat>(const SourceOptions& options, const Environment& environment);

MakeFormat make_parquet_format, make_orc_format, make_arrow_format;
MakeFormat make_csv_format, make_json_format, make_text_format, make_hdf5_format;

/// Throws DATA_SOURCE_NOT_FOUND.
[[nodiscard]] std::unique_ptr<FileFormat> make_format(std::string_view name, const SourceOptions& options,
                                                      const Environment& environment);

}  // namespace sluice::sql
