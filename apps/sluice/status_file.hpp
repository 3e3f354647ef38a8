// The driver's own word on how the program ended, as mpirun can exit 0 after losing ranks.
#pragma once
#include <optional>
#include <string>

namespace sluice::command {

/// A private, empty file, removed on destruction. The driver overwrites it with "running\n" when it starts, and with
/// its exit status and "\n" when it finishes.
class StatusFile {
 public:
  struct Report {
    bool started = false;
    std::optional<int> status;
  };

  StatusFile();
  StatusFile(const StatusFile&) = delete;
  StatusFile& operator=(const StatusFile&) = delete;
  ~StatusFile();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] Report read() const;

 private:
  std::string path_;
};

}  // namespace sluice::command
