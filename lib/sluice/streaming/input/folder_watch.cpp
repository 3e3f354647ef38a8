#include "sluice/streaming/input/folder_watch.hpp"

#include <fcntl.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>

#include "sluice/io/file_reader.hpp"
#include "sluice/io/volume.hpp"
#include "sluice/streaming/input/durations.hpp"

namespace sluice::streaming {
namespace {

using namespace std::chrono_literals;

/// Opening it has NFS ask the server, where stat() would answer from its cache. Not open if it is gone.
io::Descriptor open_folder(const std::string& path, struct stat& status) {
  io::Descriptor folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.is_open() && ::fstat(folder.number(), &status) == 0) return folder;
  if (errno != ENOENT && errno != ENOTDIR && errno != ESTALE) io::throw_file_error("list", path);
  return {};
}

/// When to do again what began at `start`, so that it takes one part of the time in `parts`.
Clock::time_point next_turn(Clock::time_point start, int parts, Clock::duration least) {
  return start + std::max((Clock::now() - start) * parts, least);
}

}  // namespace

void FolderWatch::look(bool thorough, Tell tell) {
  const Clock::time_point start = Clock::now();
  if (polls_ && !thorough && start < next_listing_) return;
  struct stat status{};
  const io::Descriptor root = open_folder(pattern_.root(), status);
  // Appending to a table exchanges its folder for another.
  const bool replaced = std::exchange(root_inode_, status.st_ino) != status.st_ino;
  if (!root.is_open()) return;
  if (replaced && !io::is_node_local(root)) polls_ = true;
  if (replaced || (polls_ ? start >= next_sweep_ : !read_events(tell))) {
    sweep(tell);
    next_sweep_ = next_turn(start, 100, 5s);
  } else if (polls_) {
    list_changed_folders(tell);
    next_listing_ = next_turn(start, 20, 200ms);
  }
}

void FolderWatch::sweep(Tell tell) {
  watched_.clear();
  folder_times_.clear();
  events_ = io::Descriptor(polls_ ? -1 : ::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  polls_ = !events_.is_open();
  list("", Sighting::swept, tell);
}

void FolderWatch::list(const std::string& folder, Sighting sighting, Tell tell) {
  constexpr std::int64_t kCoarsestTickNs = 2'000'000'000;
  constexpr std::uint32_t kEvents = IN_CREATE | IN_MODIFY | IN_CLOSE_WRITE | IN_MOVED_TO | IN_MOVE_SELF;
  const std::string path = pattern_.root() + folder;
  struct stat status{};
  const io::Descriptor opened = open_folder(path, status);
  if (!opened.is_open()) return;
  if (!polls_) {
    // A link may lead to another file system, or to a folder that has another name here too.
    const int watch = io::is_node_local(opened) ? ::inotify_add_watch(events_.number(), path.c_str(), kEvents) : -1;
    polls_ = watch < 0 || watched_.try_emplace(watch, folder).first->second != folder;
  }
  const std::int64_t modified = io::to_input_file({}, status).modified_ns;
  folder_times_[folder] = microseconds_now() * 1000 - modified < kCoarsestTickNs ? 0 : modified;

  std::error_code error;
  for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end; entry.increment(error)) {
    std::error_code gone;
    const bool is_folder = entry->is_directory(gone);
    const std::string name = entry->path().filename();
    if (!pattern_.matches(folder, name, is_folder)) continue;
    if (!is_folder)
      tell(folder + name, sighting);
    else if (sighting == Sighting::swept || !folder_times_.contains(folder + name + '/'))
      list(folder + name + '/', sighting, tell);
  }
  if (error && error != std::errc::no_such_file_or_directory) io::throw_file_error("list", path, error.value());
}

bool FolderWatch::read_events(Tell tell) {
  alignas(inotify_event) std::array<char, 16384> buffer;
  for (ssize_t size = 0; (size = ::read(events_.number(), buffer.data(), buffer.size())) > 0;) {
    for (const char* at = buffer.data(); at < buffer.data() + size;) {
      const auto& event = *reinterpret_cast<const inotify_event*>(at);
      at += sizeof event + event.len;
      const auto has = [&event](std::uint32_t bits) { return (event.mask & bits) != 0; };
      if (has(IN_Q_OVERFLOW | IN_MOVE_SELF)) return false;
      const auto watch = watched_.find(event.wd);
      if (watch == watched_.end()) continue;
      const std::string folder = watch->second;
      if (has(IN_IGNORED)) {
        if (folder.empty()) return false;  // a new root may have the old one's inode
        folder_times_.erase(folder);
        watched_.erase(watch);
      }
      if (event.len == 0) continue;
      const std::string name = event.name;
      std::error_code gone;
      const bool is_folder = has(IN_ISDIR) || (has(IN_CREATE | IN_MOVED_TO) &&
                                               std::filesystem::is_directory(pattern_.root() + folder + name, gone));
      if (!pattern_.matches(folder, name, is_folder)) continue;
      if (is_folder)
        list(folder + name + '/', Sighting::swept, tell);
      else
        tell(folder + name, has(IN_MOVED_TO)      ? Sighting::renamed
                            : has(IN_CLOSE_WRITE) ? Sighting::closed
                                                  : Sighting::written);
    }
  }
  return true;
}

void FolderWatch::list_changed_folders(Tell tell) {
  std::vector<std::string> changed;
  for (const auto& [folder, modified] : folder_times_) {
    struct stat status{};
    if (open_folder(pattern_.root() + folder, status).is_open() &&
        io::to_input_file({}, status).modified_ns != modified)
      changed.push_back(folder);
  }
  for (const std::string& folder : changed) list(folder, Sighting::listed, tell);
}

}  // namespace sluice::streaming
