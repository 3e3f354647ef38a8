#include "status_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "sluice/base/job_status.hpp"
#include "sluice/base/process.hpp"
#include "system.hpp"

namespace sluice::command {

constexpr mode_t kPrivate = 0600;

StatusFile::StatusFile()
    : descriptor_(checked(::memfd_create(("sluice-status-" + random_hex()).c_str(), MFD_CLOEXEC), "memfd_create")) {
  checked(::fchmod(descriptor_, kPrivate), "fchmod");
  const std::filesystem::path link = fmt::format("/proc/{}/fd/{}", ::getpid(), descriptor_);
  set_variable(kStatusFileVariable, link);
  set_variable(kStatusTargetVariable, read_symlink(link));
}

StatusFile::StatusFile(std::filesystem::path path)
    : path_(std::move(path)),
      descriptor_(checked(::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kPrivate), path_.c_str())) {
  choose_status_file(path_);
}

StatusFile::~StatusFile() {
  ::close(descriptor_);
  if (!path_.empty()) ::unlink(path_.c_str());
}

void choose_status_file(const std::filesystem::path& path) {
  forget_status_file();
  set_variable(kStatusFileVariable, absolute(path));
}

void forget_status_file() {
  ::unsetenv(kStatusFileVariable);
  ::unsetenv(kStatusTargetVariable);
}

}  // namespace sluice::command
