// Opening files as a table, and writing a query's rows as files.
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "sluice/sql/planner/query.hpp"
#include "sluice/sql/sources/options.hpp"
#include "sluice/sql/sources/table.hpp"

namespace sluice::sql {

/// The name under which a format is known here, or nothing: "parquet", "orc", "arrow", "csv", "json", "text", "hdf5".
[[nodiscard]] std::optional<std::string> find_format(std::string_view name);

struct Bucketing {
  std::uint32_t buckets = 0;  ///< none if the table is not bucketed
  std::vector<std::string> columns = {};
  std::vector<std::string> sort_columns = {};
};

struct TableSpec {
  std::string format;
  /// Files, folders or globs.
  std::vector<std::string> paths;
  SourceOptions options = {};
  /// It may include partition columns, which gives them their types. They come last in the table, as in Spark.
  std::optional<Schema> schema = {};
  /// A catalog's, so that a table with no files has them too. Otherwise they are found from the folders' names.
  std::vector<std::string> partition_columns = {};
  /// Ignored unless write_table() bucketed every file just so. Without it, the files' own bucketing is used.
  Bucketing bucketing = {};
  /// With a schema, a path that does not exist is an empty table, and not PATH_NOT_FOUND.
  bool may_be_missing = false;
  /// Some of the files under the one path, which is then not listed.
  std::optional<std::vector<io::InputFile>> files = {};
};

/// Lists the files now, so open a table again to see later changes. Every column is nullable.
[[nodiscard]] TablePtr open_table(const TableSpec& spec, const Environment& environment);

/// How to read a path, by its extension or that of the files in it. CSV gets a header and inferred types, and ".tsv"
/// tabs. Throws SqlError if the extension is not known.
[[nodiscard]] TableSpec spec_for_path(const std::string& path);

enum class SaveMode : std::uint8_t { error_if_exists, append, overwrite, ignore };

/// "error", "errorifexists", "default", "append", "overwrite" or "ignore", in any case. Throws SqlError.
[[nodiscard]] SaveMode parse_save_mode(std::string_view name);

struct WriteSpec {
  std::string format;
  std::string path;  ///< a folder
  /// Besides the format's: maxRecordsPerFile, and partitionOverwriteMode, which is "static" or "dynamic".
  SourceOptions options = {};
  SaveMode mode = SaveMode::error_if_exists;
  std::vector<std::string> partition_columns = {};
  Bucketing bucketing = {};
  /// For INSERT OVERWRITE ... PARTITION (a = 1): values of the first partition columns, in their types, which every
  /// row has. Only what lies under them is replaced.
  std::vector<Value> static_partition = {};
};

/// Runs an analyzed plan and writes its output, whose names are the columns'. Readers see all of it or none.
/// It refuses to overwrite what the plan reads, and a folder that holds anything but a table's files.
void write_table(Context& context, const PlanPtr& analyzed, const WriteSpec& spec, const QueryOptions& options);

/// Throws what write_table() would for the format, its options and the columns.
void check_writable(const PlanPtr& analyzed, const WriteSpec& spec, const Environment& environment);

struct StagedFile {
  std::string attempt;  ///< its name for now
  std::string name;     ///< its path within the table
  std::uint64_t rows = 0;
};

/// For a caller that commits by itself: leaves durable files in the folder `attempts`, among those of failed tasks.
/// Their names have `id` in them. With `keep_schema`, an output of no rows is a file too, unless it is partitioned.
[[nodiscard]] std::vector<StagedFile> stage_table(Context& context, const PlanPtr& analyzed, const WriteSpec& spec,
                                                  const QueryOptions& options, const std::string& attempts,
                                                  const std::string& id, bool keep_schema);

/// For DROP and TRUNCATE: removes a folder that write_table() could overwrite, if it exists.
void remove_table_files(const std::string& path);

}  // namespace sluice::sql
