// Renames that never lose data, also on file systems that lack renameat2's flags (NFS, Lustre).
#pragma once
#include <string>

namespace sluice::io {

/// A plain rename, which replaces a file at `to`.
void rename_over(const std::string& from, const std::string& to);

/// Returns false, having changed nothing, if `to` exists.
[[nodiscard]] bool rename_if_absent(const std::string& from, const std::string& to);

/// Exchanges two existing files or folders.
void exchange_paths(const std::string& from, const std::string& to);

/// What rename_if_absent() falls back on. For a moment an empty folder, or where there are no hard links an empty file,
/// holds the name.
[[nodiscard]] bool rename_if_absent_in_steps(const std::string& from, const std::string& to);

/// What exchange_paths() falls back on. For a moment `to` is missing, and its data is beside it as TO.replaced-SUFFIX.
void exchange_paths_in_steps(const std::string& from, const std::string& to);

}  // namespace sluice::io
