#include "sluice/base/job_status.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

namespace sluice {
namespace {

const char* status_path() {
  const char* const path = std::getenv(kStatusFileVariable);
  return path == nullptr ? "" : path;
}

/// On another node there is no such file, and none is made.
void tell(const std::string& words) {
  const int file = ::open(status_path(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW);
  if (file < 0) return;
  const std::string line = words + '\n';
  [[maybe_unused]] const auto written = ::write(file, line.data(), line.size());
  ::close(file);
}

}  // namespace

JobStatus JobStatus::read() {
  JobStatus job;
  std::ifstream file(status_path());
  int status = 0;
  for (std::string word; file >> word;) {
    job.running |= word == "running";
    job.starting |= word == "starting" || job.running;
    if (word == "driver" && file >> status) job.driver_status = status;
    if (word == "rank" && file >> status && job.rank_status.value_or(0) == 0) job.rank_status = status;
  }
  return job;
}

void JobStatus::tell_starting() { tell("starting"); }
void JobStatus::tell_running() { tell("running"); }
void JobStatus::tell_driver_status(int status) { tell("driver " + std::to_string(status)); }
void JobStatus::tell_rank_status(int status) { tell("rank " + std::to_string(status)); }

}  // namespace sluice
