#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <optional>
#include <vector>

#include "sluice/base/error.hpp"
#include "sluice/base/hash.hpp"
#include "sluice/io/file_writer.hpp"
#include "sluice/io/output.hpp"
#include "sluice/io/output_names.hpp"
#include "sluice/io/rename.hpp"
#include "sluice/io/staging_folder.hpp"

namespace sluice::io {
namespace {
namespace fs = std::filesystem;
using OutputKind = StagedOutput::Kind;

/// Runs `action`, turning the errors of std::filesystem into FileError.
template <class Action>
void writing(const fs::path& destination, Action action) {
  try {
    action();
  } catch (const fs::filesystem_error& error) {
    throw_file_error("write", destination.native(), error.code().value());
  }
}

[[noreturn]] void refuse_existing(const fs::path& destination) {
  throw_file_error("write", destination.native(), "it already exists; remove it, or ask for it to be replaced");
}

/// Moves a staged folder out of the reach of straggling attempts, and completes it.
void seal_folder(const fs::path& staged, const fs::path& sealed, std::span<const std::string> accepted) {
  rename_over(staged, sealed);
  for (const std::string& attempt : accepted) rename_over(sealed / attempt, sealed / part_name_of(attempt));
  for (const fs::directory_entry& entry : fs::directory_iterator(sealed)) {
    if (is_attempt_name(entry.path().filename().native())) fs::remove(entry.path());
  }
  FileWriter::create(sealed / kSuccessName).sync_and_close();
  sync_folder(sealed);
}

std::uint64_t stamp_of_file(const fs::path& path) {
  return mix(fs::file_size(path), static_cast<std::uint64_t>(fs::last_write_time(path).time_since_epoch().count()));
}

}  // namespace

std::optional<std::uint64_t> stamp_of(const std::string& path) {
  if (fs::is_regular_file(path)) return stamp_of_file(path);
  if (!fs::is_directory(path)) return std::nullopt;
  std::uint64_t sum = 0;  // whatever the order of the listing
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
    const std::string name = entry.path().filename();
    if (is_part_name(name) && entry.is_regular_file())
      sum += mix(hash_bytes(name.data(), name.size()), stamp_of_file(entry.path()));
  }
  return sum;
}

std::string StagedOutput::resolve(const std::string& destination, OutputKind kind) {
  if (destination.empty()) throw UsageError("the output path is empty");
  if (kind == OutputKind::file && destination.ends_with('/')) {
    throw UsageError(fmt::format("the output is one file, but '{}' names a folder", destination));
  }
  fs::path path;
  writing(destination, [&] { path = fs::weakly_canonical(fs::absolute(destination)); });
  return path.has_filename() ? path : path.parent_path();
}

bool StagedOutput::check_destination(const std::string& destination, OutputKind kind, IfExists if_exists) {
  const fs::file_status status = fs::symlink_status(destination);
  if (!fs::exists(status)) return false;
  const auto refuse = [&](std::string_view cause) { throw_file_error("replace", destination, cause); };
  if (!fs::is_regular_file(status) && !fs::is_directory(status)) {
    refuse("it is a device, a pipe or a broken link; name a regular file or folder");
  }
  if (if_exists == IfExists::fail) refuse_existing(destination);
  if (fs::is_regular_file(status)) return true;

  if (kind == OutputKind::file) refuse("it is a folder, and the output is one file");
  for (const fs::directory_entry& entry : fs::directory_iterator(destination)) {
    const std::string name = entry.path().filename();
    if (entry.is_directory() || (!is_part_name(name) && name != kSuccessName)) {
      refuse(fmt::format("it holds '{}', which is not earlier output; move that away, or name another folder", name));
    }
  }
  return true;
}

bool StagedOutput::was_interrupted(const std::string& destination, const std::string& tag) {
  return fs::exists(StagingFolder::path_for(destination, tag) / "new");
}

void StagedOutput::remove_interrupted(const std::string& destination, const std::string& tag) {
  const fs::path staging = StagingFolder::path_for(destination, tag);
  writing(destination, [&] {
    fs::remove_all(staging);
    fs::remove_all(staging.native() + ".gone");
  });
}

struct StagedOutput::State {
  State(fs::path resolved, OutputKind output_kind, IfExists policy, const std::string& tag)
      : destination(std::move(resolved)),
        kind(output_kind),
        if_exists(policy),
        staging(destination, tag),
        path(staging.path() / "new") {}

  /// Whatever was at the destination ends up gone, or at `finished`.
  void publish(const fs::path& finished, FunctionRef<void(std::uint64_t)> announce) const {
    announce(*stamp_of(finished));
    if (!check_destination(destination, kind, if_exists)) {
      if (!rename_if_absent(finished, destination)) refuse_existing(destination);
    } else if (kind == OutputKind::file) {
      rename_over(finished, destination);
    } else {
      exchange_paths(finished, destination);
    }
    // A drop folder may be writable but not readable, and then cannot be synced.
    if (::access(destination.parent_path().c_str(), R_OK) == 0) sync_folder(destination.parent_path());
  }

  fs::path destination;
  OutputKind kind;
  IfExists if_exists;
  StagingFolder staging;
  std::string path;
  /// Open from the start, so that its sync reports a failure of any task's write-back.
  std::optional<FileWriter> file;
  std::vector<std::string> accepted;
  bool commit_tried = false;
};

StagedOutput::StagedOutput(const std::string& destination, OutputKind kind, IfExists if_exists,
                           const std::string& tag) {
  writing(destination, [&] {
    const fs::path resolved = resolve(destination, kind);
    check_destination(resolved, kind, if_exists);
    fs::create_directories(resolved.parent_path());
    state_ = std::make_unique<State>(resolved, kind, if_exists, tag);
    if (kind == OutputKind::file) {
      state_->file = FileWriter::append_to(state_->path);
    } else {
      fs::create_directory(state_->path);
    }
  });
}

StagedOutput::~StagedOutput() = default;

const std::string& StagedOutput::path() const { return state_->path; }

void StagedOutput::accept_part(std::string attempt) { state_->accepted.push_back(std::move(attempt)); }

void StagedOutput::set_size(std::uint64_t bytes) { state_->file->cut_at(bytes); }

void StagedOutput::commit(FunctionRef<void(std::uint64_t)> announce) {
  State& state = *state_;
  // After a failed sync a second one may succeed, though the data is lost.
  if (std::exchange(state.commit_tried, true)) throw UsageError("an output can be committed only once");
  if (state.file) state.file->sync_and_close();
  writing(state.destination, [&] {
    state.staging.while_intact([&] {
      if (state.kind == OutputKind::file) return state.publish(state.path, announce);
      const fs::path sealed = state.staging.path() / "sealed";
      seal_folder(state.path, sealed, state.accepted);
      state.publish(sealed, announce);
    });
  });
  state.staging.remove();
}

}  // namespace sluice::io
