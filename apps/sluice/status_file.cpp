#include "status_file.hpp"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "sluice/base/job_status.hpp"
#include "system.hpp"

namespace sluice::command {

StatusFile::StatusFile() : path_(absolute(std::filesystem::temp_directory_path()) / "sluice-status-XXXXXX") {
  ::close(checked(::mkstemp(path_.data()), path_.c_str()));
  set_variable(kStatusFileVariable, path_);
}

StatusFile::~StatusFile() { ::unlink(path_.c_str()); }

}  // namespace sluice::command
