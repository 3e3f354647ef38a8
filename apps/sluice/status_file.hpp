// The file behind JobStatus.
#pragma once
#include <string>

namespace sluice::command {

/// A private, empty file, which this process and its children find by a variable. It is removed on destruction.
class StatusFile {
 public:
  StatusFile();
  StatusFile(const StatusFile&) = delete;
  StatusFile& operator=(const StatusFile&) = delete;
  ~StatusFile();

 private:
  std::string path_;
};

}  // namespace sluice::command
