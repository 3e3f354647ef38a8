// The layout of a table's folder: key=value folders, the names of files, and buckets.
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "sluice/sql/sources/formats.hpp"

namespace sluice::sql {

/// Without "file:". Other URLs are refused.
[[nodiscard]] std::string local_path(const std::string& path);
/// As io::list_files(), but it throws PATH_NOT_FOUND.
[[nodiscard]] std::vector<io::InputFile> list_table_files(const std::string& pattern);
/// By its extension.
[[nodiscard]] std::optional<std::string> format_of_file(const std::string& path);

/// "key=value/" for each of `values`, escaped as Hive and Spark do it.
[[nodiscard]] std::string partition_folder(const Schema& columns, std::span<const Value> values,
                                           const Environment& environment);

struct PartitionName {
  std::string column;
  Value text;
};

/// Nothing unless the folder's name is key=value.
[[nodiscard]] std::optional<PartitionName> parse_partition_name(std::string_view folder);
/// The narrowest of Spark's choices that holds all of a string vector.
[[nodiscard]] Type infer_partition_type(const VectorPtr& texts, const Environment& environment);

inline constexpr std::string_view kBucketsName = "_BUCKETS";
inline constexpr std::uint32_t kMostBuckets = 100'000;

/// Stands for the hash, the count, and the columns with their types. Each file of a bucketed table has it in its name.
[[nodiscard]] std::string bucket_tag(std::uint32_t buckets, const Schema& columns);
/// What the file kBucketsName holds.
[[nodiscard]] std::string describe_buckets(const Bucketing& bucketing);
/// With no buckets, unless the folder has such a file, of this version.
[[nodiscard]] Bucketing read_buckets(const std::string& folder);

/// The `index`th file of a task of the write that has that `id`. `tag` is empty unless the task is a bucket.
[[nodiscard]] std::string part_file_name(std::uint32_t task, std::string_view id, std::size_t index,
                                         std::string_view tag, std::string_view extension);
/// Nothing unless the file was written with that tag.
[[nodiscard]] std::optional<std::uint32_t> bucket_of_file(std::string_view path, std::string_view tag);

/// Something under `folder` that neither Sluice nor Spark would have written as part of a table.
[[nodiscard]] std::optional<std::string> find_foreign_entry(const std::string& folder);

/// The position of the field with that name.
[[nodiscard]] std::optional<std::size_t> find_field(std::span<const Field> fields, std::string_view name);
/// With every nested field nullable.
[[nodiscard]] Type nullable_throughout(const Type& type);
/// Throws COLUMN_ALREADY_EXISTS.
void check_distinct_names(const Schema& schema);

}  // namespace sluice::sql
