#include "sluice/streaming/input/open_writers.hpp"

#include <fcntl.h>
#include <glob.h>
#include <sys/file.h>

#include <csignal>
#include <memory>
#include <span>

#include "sluice/streaming/input/durations.hpp"

namespace sluice::streaming {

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

bool LocalWriters::have(const struct stat& file) {
  constexpr std::int64_t kFreshMicros = 1'000'000;
  if (const std::int64_t now = microseconds_now(); now - listed_at_ > kFreshMicros) {
    listed_at_ = now;
    files_.clear();
    glob_t found{};
    const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, ::globfree);
    ::glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, nullptr, &found);
    for (const char* link : std::span(found.gl_pathv, found.gl_pathc)) {
      // The link's own permissions are the descriptor's.
      struct stat status{};
      if (::lstat(link, &status) == 0 && (status.st_mode & S_IWUSR) != 0 && ::stat(link, &status) == 0)
        files_.emplace(status.st_dev, status.st_ino);
    }
  }
  return files_.contains({file.st_dev, file.st_ino});
}

}  // namespace sluice::streaming
