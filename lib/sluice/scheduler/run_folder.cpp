#include "sluice/scheduler/run_folder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "sluice/base/hash.hpp"
#include "sluice/base/log.hpp"
#include "sluice/io/file_reader.hpp"
#include "sluice/io/record_file.hpp"
#include "sluice/scheduler/folder_lock.hpp"
#include "sluice/serial/codec.hpp"

namespace sluice::scheduler {
namespace {
namespace fs = std::filesystem;

constexpr std::size_t kLongestName = 200;
constexpr std::size_t kMostOtherRuns = 64;

std::string escaped(std::string_view name) {
  std::string text;
  for (const char c : name) {
    const bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' ||
                       c == '_' || (c == '.' && !text.empty());
    text += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return text;
}

fs::path folder_for(const std::string& checkpoint_folder, const Identity& own) {
  const SharedBytes arguments = serial::to_bytes(own.arguments);
  return fs::absolute(checkpoint_folder) / fmt::format("{}-{:016x}", escaped(own.program).substr(0, kLongestName),
                                                       hash_bytes(arguments.bytes().data(), arguments.size()));
}

io::Descriptor create_and_lock(const fs::path& folder) {
  if (std::optional<io::Descriptor> lock = lock_folder(folder)) return std::move(*lock);
  throw UsageError(
      fmt::format("another run of this program, with the same arguments, is using {}; wait for it to end, "
                  "or give this one another --checkpoint-dir",
                  folder.native()));
}

std::optional<std::string> change_of(const io::InputFile& earlier) {
  struct stat status{};
  if (::stat(earlier.path.c_str(), &status) != 0) return fmt::format("the input {} is gone", earlier.path);
  const io::InputFile now = io::to_input_file(earlier.path, status);
  if (now.size != earlier.size)
    return fmt::format("the input {} has changed from {} to {} bytes", now.path, earlier.size, now.size);
  if (now != earlier) return fmt::format("the input {} has another modification time", now.path);
  return std::nullopt;
}

}  // namespace

RunFolder::RunFolder(const std::string& checkpoint_folder, Identity own)
    : own_(std::move(own)),
      path_(folder_for(checkpoint_folder, own_)),
      existed_(::access(path_.c_str(), F_OK) == 0),
      lock_(create_and_lock(path_)) {
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(path_.parent_path(), unreadable)) {
    if (entry.path() != path_) other_runs_.push_back(entry.path());
    if (other_runs_.size() == kMostOtherRuns) break;
  }
}

bool RunFolder::claim(const fs::path& name) {
  const std::scoped_lock lock(mutex_);
  return claimed_.insert(name).second;
}

void RunFolder::unclaim(const fs::path& name) {
  const std::scoped_lock lock(mutex_);
  claimed_.erase(name);
}

void RunFolder::refuse_grown_input(std::span<const io::InputFile> files) const {
  const std::scoped_lock lock(mutex_);
  const auto is_inherited = [this](const io::InputFile& file) {
    return inputs_.contains(file.path) && !opened_.contains(file.path);
  };
  const auto added =
      std::ranges::find_if(files, [this](const io::InputFile& file) { return !inputs_.contains(file.path); });
  if (added == files.end() || std::ranges::none_of(files, is_inherited)) return;
  throw FileError(
      fmt::format("the input {} is new since the work that this run has resumed from was saved; move it "
                  "away, or delete {} to start afresh",
                  added->path, path_.native()));
}

void RunFolder::add_inputs(std::span<const io::InputFile> files) {
  refuse_grown_input(files);
  inherit_inputs(files);
  const std::scoped_lock lock(mutex_);
  for (const io::InputFile& file : files) opened_.insert(file.path);
}

void RunFolder::inherit_inputs(std::span<const io::InputFile> files) {
  const std::scoped_lock lock(mutex_);
  for (const io::InputFile& file : files)
    if (std::exchange(inputs_[file.path], file) != file) ++inputs_version_;
}

Identity RunFolder::identity() const {
  Identity identity = own_;
  const std::scoped_lock lock(mutex_);
  for (const auto& [path, file] : inputs_) identity.inputs.push_back(file);
  return identity;
}

std::uint64_t RunFolder::inputs_version() const {
  const std::scoped_lock lock(mutex_);
  return inputs_version_;
}

std::optional<std::string> RunFolder::change_since(const Identity& earlier, NewInputs new_inputs) const {
  if (earlier.arguments != own_.arguments)
    return fmt::format("the program's arguments have changed from {} to {}", earlier.arguments, own_.arguments);
  if (earlier.build != own_.build)
    return fmt::format("the program's build id has changed from {:016x} to {:016x}", earlier.build, own_.build);
  if (earlier.program != own_.program)
    return fmt::format("the program's name has changed from {} to {}", earlier.program, own_.program);
  for (const io::InputFile& file : earlier.inputs)
    if (auto change = change_of(file)) return change;
  if (new_inputs == NewInputs::ignore) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  for (const std::string& path : opened_)
    if (!std::ranges::binary_search(earlier.inputs, path, {}, &io::InputFile::path))
      return fmt::format("the input {} is new", path);
  return std::nullopt;
}

void RunFolder::store(const fs::path& name, const SharedBytes& body) const {
  const fs::path file = path_ / name;
  const bool first = !fs::exists(file);
  fs::create_directories(file.parent_path());
  io::write_record_file(file, serial::to_bytes(Entry{identity(), body}).bytes());
  for (fs::path folder = file.parent_path(); first && folder != path_; folder = folder.parent_path())
    io::sync_folder(folder.parent_path());
}

std::optional<Entry> RunFolder::read(const fs::path& name, const std::string& what) const {
  try {
    if (const auto payload = io::read_record_file(path_ / name)) return serial::from_bytes<Entry>(*payload);
  } catch (const io::DamagedFile& error) {
    say_not_reused(what, error.what());
  }
  return std::nullopt;
}

std::optional<Entry> RunFolder::reuse(const fs::path& name, const std::string& what, NewInputs new_inputs) const {
  if (!fs::exists(path_ / name)) mention_other_runs(name, what);
  std::optional<Entry> entry = read(name, what);
  const auto change = entry ? change_since(entry->identity, new_inputs) : std::nullopt;
  if (!change) return entry;
  say_not_reused(what, *change);
  return std::nullopt;
}

void RunFolder::mention_other_runs(const fs::path& name, const std::string& what) const {
  for (const fs::path& other : other_runs_) {
    try {
      const auto payload = io::read_record_file(other / name);
      if (!payload) continue;
      if (const auto change = change_since(serial::from_bytes<Entry>(*payload).identity, NewInputs::ignore))
        return say_not_reused(what, *change);
    } catch (const std::runtime_error&) {
      // It is another user's, or of no concern to this run.
    }
  }
}

void RunFolder::finish() const {
  std::error_code not_empty;
  fs::remove_all(path_ / kUntilFinished, not_empty);
  for (const auto& entry : fs::directory_iterator(path_, not_empty))
    if (entry.is_directory() && !fs::remove(entry.path(), not_empty)) return;
  fs::remove(path_ / "lock", not_empty);
  fs::remove(path_, not_empty);
}

std::string as_file_name(std::string_view name) {
  std::string file = escaped(name);
  if (file.empty() || file.size() > kLongestName) {
    throw UsageError(
        fmt::format("a checkpoint's name must have 1 to {} characters, of which any but letters, digits, "
                    "'-', '_' and '.' count as three; got '{}'",
                    kLongestName, name));
  }
  return file;
}

void say_not_reused(const std::string& what, const std::string& why) {
  notify(fmt::format("not reusing {}: {}", what, why));
}

}  // namespace sluice::scheduler
