// The list of formats, and their extensions.
#include "sluice/sql/sources/file_format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "sluice/io/file_format.hpp"
#include "sluice/sql/sources/formats.hpp"
#include "sluice/sql/sources/table_folder.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

struct KnownFormat {
  std::string_view name;
  MakeFormat* make;
  std::array<std::string_view, 4> extensions;
};

constexpr auto kFormats = std::to_array<KnownFormat>({
    {"parquet", make_parquet_format, {"parquet", "parq", "pq"}},
    {"orc", make_orc_format, {"orc"}},
    {"arrow", make_arrow_format, {"arrow", "arrows", "feather", "ipc"}},
    {"csv", make_csv_format, {"csv", "tsv"}},
    {"json", make_json_format, {"json", "jsonl", "ndjson"}},
    {"text", make_text_format, {"txt", "text", "log"}},
    {"hdf5", make_hdf5_format, {"h5", "hdf5", "he5", "h5ad"}},
});

/// In lower case, with no dot, and looking past ".gz" and ".zst".
std::string extension_of(const std::string& path) {
  std::filesystem::path name = lower_case(path);
  if (io::is_named_as_compressed(name.native())) name = name.stem();
  return name.has_extension() ? name.extension().native().substr(1) : "";
}

}  // namespace

std::optional<std::string> find_format(std::string_view name) {
  for (const KnownFormat& format : kFormats)
    if (same_name(name, format.name)) return std::string(format.name);
  return std::nullopt;
}

std::unique_ptr<FileFormat> make_format(std::string_view name, const SourceOptions& options,
                                        const Environment& environment) {
  for (const KnownFormat& format : kFormats)
    if (same_name(name, format.name)) return format.make(options, environment);
  fail("DATA_SOURCE_NOT_FOUND",
       fmt::format("There is no format '{}'. Use parquet, orc, arrow, csv, json, text or hdf5.", name));
}

std::optional<std::string> format_of_file(const std::string& path) {
  const std::string extension = extension_of(path);
  for (const KnownFormat& format : kFormats)
    if (!extension.empty() && std::ranges::count(format.extensions, extension) > 0) return std::string(format.name);
  return std::nullopt;
}

TableSpec spec_for_path(const std::string& path) {
  std::string example = path;
  if (!format_of_file(path)) {
    const std::vector<io::InputFile> files = list_table_files(local_path(path));
    if (!files.empty()) example = files.front().path;
  }
  const std::optional<std::string> format = format_of_file(example);
  if (!format) {
    fail("DATA_SOURCE_NOT_FOUND",
         fmt::format("The name '{}' does not tell its format. Name one, as in CREATE TEMPORARY VIEW t USING csv "
                     "OPTIONS (path '...').",
                     example));
  }
  TableSpec spec{*format, {path}};
  if (*format == "csv") spec.options.set("header", "true").set("inferSchema", "true");
  if (extension_of(example) == "tsv") spec.options.set("sep", "\t");
  return spec;
}

}  // namespace sluice::sql
