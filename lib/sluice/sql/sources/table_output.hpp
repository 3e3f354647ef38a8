// A table's new files, which appear all at once or not at all.
#pragma once
#include <filesystem>
#include <functional>
#include <string>

#include "sluice/io/staging_folder.hpp"

namespace sluice::sql {

/// Throws FileError unless nothing is at `path`, or a folder that holds only a table, or a file of that `format`.
void check_replaceable(const std::filesystem::path& path, std::string_view format);

/// Tasks write into attempts(), and the driver accepts the files of those that succeeded. The new table is put together
/// beside the old one, with hard links to the files that stay, and the two folders are then exchanged.
class TableOutput {
 public:
  /// Says of a folder of the old table, as "" or "year=2024/", whether it goes.
  using Replaces = std::function<bool(const std::string&)>;

  /// `destination` is absolute, with links followed.
  explicit TableOutput(std::filesystem::path destination);

  [[nodiscard]] std::string attempts() const { return staging_.path() / "attempts"; }
  /// Gives a file in attempts() its path within the table.
  void accept(const std::string& attempt, const std::string& name);
  void add_file(const std::string& name, std::string_view content);

  /// False if the destination exists.
  [[nodiscard]] bool commit_new();
  void commit_over(std::string_view format, const Replaces& replaces);
  void commit_beside();

 private:
  /// Runs `action` while no other writer commits to the table, and the staged files cannot be discarded.
  void committing(FunctionRef<void()> action);
  void exchange_keeping(const Replaces& replaces);

  std::filesystem::path destination_;
  io::StagingFolder staging_;
  std::filesystem::path table_;
};

}  // namespace sluice::sql
