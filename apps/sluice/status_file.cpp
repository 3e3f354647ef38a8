#include "status_file.hpp"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "system.hpp"

namespace sluice::command {

StatusFile::StatusFile() : path_(absolute(std::filesystem::temp_directory_path()) / "sluice-status-XXXXXX") {
  ::close(checked(::mkstemp(path_.data()), path_.c_str()));
}

StatusFile::~StatusFile() { ::unlink(path_.c_str()); }

StatusFile::Report StatusFile::read() const {
  std::ifstream file(path_);
  Report report{.started = file.peek() != std::ifstream::traits_type::eof(), .status = std::nullopt};
  if (int status = 0; file >> status) report.status = status;
  return report;
}

}  // namespace sluice::command
