#include "sluice/streaming/input/open_writers.hpp"

#include <fcntl.h>
#include <glob.h>
#include <sys/file.h>

#include <csignal>
#include <memory>
#include <optional>
#include <span>

#include "sluice/streaming/input/durations.hpp"

namespace sluice::streaming {
namespace {

using FileId = std::pair<dev_t, ino_t>;

/// The link's own permissions are its descriptor's.
std::optional<FileId> written_through(const char* link) {
  struct stat status{};
  if (::lstat(link, &status) != 0 || (status.st_mode & S_IWUSR) == 0 || ::stat(link, &status) != 0) return std::nullopt;
  return FileId(status.st_dev, status.st_ino);
}

}  // namespace

Writers writers_by_lease(const io::Descriptor& file) {
  // A writer that comes while the lease is held sends a signal, and the usual one would end the process.
  if (::fcntl(file.number(), F_SETSIG, SIGURG) != 0) return Writers::unknown;
  if (::fcntl(file.number(), F_SETLEASE, F_RDLCK) != 0) return errno == EAGAIN ? Writers::some : Writers::unknown;
  ::fcntl(file.number(), F_SETLEASE, F_UNLCK);
  return Writers::none;
}

bool is_locked(const io::Descriptor& file) {
  if (::flock(file.number(), LOCK_SH | LOCK_NB) != 0) return errno == EWOULDBLOCK;
  ::flock(file.number(), LOCK_UN);
  return false;
}

void LocalWriters::list() {
  links_.clear();
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, ::globfree);
  ::glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, nullptr, &found);
  for (const char* link : std::span(found.gl_pathv, found.gl_pathc))
    if (const auto file = written_through(link)) links_.emplace(*file, link);
  listed_at_ = microseconds_now();
}

bool LocalWriters::have(const struct stat& file) {
  constexpr std::int64_t kSecond = 1'000'000;
  constexpr std::int64_t kMoment = 10'000;
  const FileId id(file.st_dev, file.st_ino);
  const auto known = links_.find(id);
  if (known != links_.end() && written_through(known->second.c_str()) == id) return true;
  const bool is_newer = file.st_ctim.tv_sec + 1 >= listed_at_ / kSecond;
  if (known != links_.end() || microseconds_now() - listed_at_ > (is_newer ? kMoment : kSecond)) list();
  return links_.contains(id);
}

}  // namespace sluice::streaming
