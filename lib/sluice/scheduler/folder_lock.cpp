#include "sluice/scheduler/folder_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <thread>

#include "sluice/base/clock.hpp"

namespace sluice::scheduler {

std::optional<io::Descriptor> lock_folder(const std::filesystem::path& folder) {
  constexpr double kPatienceSeconds = 10;
  for (const auto start = Clock::now(); seconds_since(start) < kPatienceSeconds;) {
    std::error_code ignored;  // mkdir reports it
    std::filesystem::create_directories(folder.parent_path(), ignored);
    if (::mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST)
      io::throw_file_error("create the checkpoint folder", folder.native());
    io::Descriptor lock = io::Descriptor::open(folder / "lock", O_RDWR | O_CREAT);
    const bool taken = ::flock(lock.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    // The run before may have removed the folder as it ended.
    if (struct stat status{}; !taken && ::fstat(lock.number(), &status) == 0 && status.st_nlink > 0) return lock;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return std::nullopt;
}

}  // namespace sluice::scheduler
