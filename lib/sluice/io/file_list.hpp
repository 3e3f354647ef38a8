// Turns the paths that a user names into the files to read.
#pragma once
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::io {

/// A file as it was when listed. A reader that finds another size or time throws FileError.
struct InputFile {
  std::string path;  ///< absolute
  std::uint64_t size = 0;
  std::int64_t modified_ns = 0;

  bool operator==(const InputFile&) const = default;
};

/// Each pattern is a file, a folder or a glob (`*`, `?`, `[a-z]`, `{a,b}`); a path that exists is taken literally.
/// Folders are searched recursively. Folders and globs skip names that start with `.` or `_`, as Spark does.
/// Files come in the order of the patterns, and in natural order within one: part-2 before part-10.
/// Throws FileError for a missing path, a glob with no match, and a pipe, device or other file with no true size.
[[nodiscard]] std::vector<InputFile> list_files(std::span<const std::string> patterns);

/// Whether folders and globs skip it.
[[nodiscard]] bool is_hidden_name(std::string_view name);
/// False for a path that exists.
[[nodiscard]] bool is_glob(const std::string& pattern);

/// The one file at `path`, taken literally. Throws FileError as list_files() does, and for a folder.
[[nodiscard]] InputFile describe_file(const std::string& path);

}  // namespace sluice::io
