#include "sluice/sql/sources/table_output.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "sluice/base/error.hpp"
#include "sluice/io/file_writer.hpp"
#include "sluice/io/output.hpp"
#include "sluice/io/output_names.hpp"
#include "sluice/io/rename.hpp"
#include "sluice/sql/sources/table_folder.hpp"

namespace sluice::sql {
namespace {
namespace fs = std::filesystem;

const fs::path& with_parent_made(const fs::path& path) {
  fs::create_directories(path.parent_path());
  return path;
}

void sync_tree(const fs::path& folder) {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder))
    if (entry.is_directory()) io::sync_folder(entry.path());
  io::sync_folder(folder);
}

/// Why a folder must stay where it is, if it must.
std::optional<std::string> reason_to_keep(const fs::path& folder) {
  if (const std::optional<std::string> foreign = find_foreign_entry(folder))
    return fmt::format("it holds '{}', which is not part of a written table", *foreign);
  std::error_code gone;
  if ((fs::current_path(gone) / "").native().starts_with((folder / "").native())) return "it is the working folder";
  return std::nullopt;
}

/// Gives `to` each file of `from` that it lacks and that `replaces` spares, by calling add(source, target).
void merge_into(const fs::path& from, const fs::path& to, const TableOutput::Replaces& replaces,
                FunctionRef<void(const fs::path&, const fs::path&)> add, const std::string& folder = {}) {
  if (replaces(folder)) return;
  // Listed first, as `add` may change the folder.
  const std::vector<fs::directory_entry> entries(fs::directory_iterator(from / folder), {});
  for (const fs::directory_entry& entry : entries) {
    const std::string name = folder + entry.path().filename().native();
    if (entry.is_directory()) {
      if (!replaces(name + '/')) fs::create_directory(to / name);
      merge_into(from, to, replaces, add, name + '/');
    } else if (!fs::exists(fs::symlink_status(to / name))) {
      add(entry.path(), to / name);
    }
  }
}

constexpr auto kMoveFile = [](const fs::path& from, const fs::path& to) { (void)io::rename_if_absent(from, to); };

bool replaces_nothing(const std::string& /*folder*/) { return false; }

}  // namespace

void check_replaceable(const fs::path& path, std::string_view format) {
  const fs::file_status status = fs::symlink_status(path);
  if (!fs::exists(status) || (fs::is_regular_file(status) && format_of_file(path) == format)) return;
  const std::optional<std::string> reason = fs::is_directory(status) ? reason_to_keep(path) : "it is not a table";
  if (reason) io::throw_file_error("replace", path.native(), *reason + "; remove it yourself, or name another folder");
}

TableOutput::TableOutput(fs::path destination)
    : destination_(std::move(destination)),
      staging_(with_parent_made(destination_), {}),
      table_(staging_.path() / "table") {
  fs::create_directory(attempts());
  fs::create_directory(table_);
  add_file(std::string(io::kSuccessName), {});
}

void TableOutput::accept(const std::string& attempt, const std::string& name) {
  staging_.while_intact([&] { io::rename_over(fs::path(attempts()) / attempt, with_parent_made(table_ / name)); });
}

void TableOutput::add_file(const std::string& name, std::string_view content) {
  io::FileWriter file = io::FileWriter::create(table_ / name);
  file.write(content);
  file.sync_and_close();
}

void TableOutput::committing(FunctionRef<void()> action) {
  // A drop folder may be writable but not readable, and some file systems have no locks.
  const io::Descriptor parent(::open(destination_.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (parent.is_open()) io::retry_interrupted([&parent] { return ::flock(parent.number(), LOCK_EX); });
  staging_.while_intact(action);
  if (parent.is_open()) io::sync_folder(destination_.parent_path());
}

bool TableOutput::commit_new() {
  bool committed = false;
  committing([&] {
    if (fs::exists(fs::symlink_status(destination_))) return;
    sync_tree(table_);
    committed = io::rename_if_absent(table_, destination_);
  });
  return committed;
}

void TableOutput::exchange_keeping(const Replaces& replaces) {
  const bool was_folder = fs::is_directory(destination_);
  if (was_folder) {
    merge_into(destination_, table_, replaces, [](const fs::path& from, const fs::path& to) {
      if (::link(from.c_str(), to.c_str()) == 0) return;
      fs::copy_file(from, to);
      io::FileWriter::append_to(to).sync_and_close();
    });
    fs::permissions(table_, fs::status(destination_).permissions());
  }
  sync_tree(table_);
  io::exchange_paths(table_, destination_);
  // What another program added in the meantime is now in the folder that is about to be removed.
  if (was_folder) merge_into(table_, destination_, replaces, kMoveFile);
}

void TableOutput::commit_over(std::string_view format, const Replaces& replaces) {
  if (commit_new()) return;
  committing([&] {
    check_replaceable(destination_, format);
    exchange_keeping(replaces);
  });
}

void TableOutput::commit_beside() {
  if (commit_new()) return;
  committing([&] {
    // One file appears at once anyway. Into a folder that is more than a table, files have to go one by one.
    const auto is_data = [](const fs::directory_entry& entry) {
      return entry.is_regular_file() && entry.path().filename().native().starts_with("part-");
    };
    if (std::count_if(fs::recursive_directory_iterator(table_), {}, is_data) > 1 && !reason_to_keep(destination_))
      return exchange_keeping(replaces_nothing);
    std::vector<fs::path> moved;
    try {
      merge_into(table_, destination_, replaces_nothing, [&moved](const fs::path& from, const fs::path& to) {
        if (io::rename_if_absent(from, to)) moved.push_back(to);
      });
      for (const fs::path& file : moved) io::sync_folder(file.parent_path());
    } catch (...) {
      for (const fs::path& file : moved) ::unlink(file.c_str());
      throw;
    }
  });
}

void remove_table_files(const std::string& path) {
  try {
    const fs::path folder = io::StagedOutput::resolve(local_path(path), io::StagedOutput::Kind::folder);
    if (!fs::exists(folder)) return;
    check_replaceable(folder, {});
    const io::StagingFolder bin(folder, {});
    io::rename_over(folder, bin.path() / "table");
  } catch (const fs::filesystem_error& error) {
    io::throw_file_error("remove", path, error.code().value());
  }
}

}  // namespace sluice::sql
