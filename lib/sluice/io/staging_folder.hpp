// A hidden folder that goes away with its owner, or sooner if the program is interrupted.
#pragma once
#include <filesystem>

#include "sluice/base/function_ref.hpp"

namespace sluice::io {

/// discard_staged_outputs() removes every one that is alive.
class StagingFolder {
 public:
  /// Makes .NAME.sluice-TAG beside `destination`, and so on its file system. With no `tag` it makes one up; with one
  /// it takes over a folder that is there, and an interruption leaves it.
  StagingFolder(const std::filesystem::path& destination, const std::string& tag);

  [[nodiscard]] static std::filesystem::path path_for(const std::filesystem::path& destination, const std::string& tag);
  StagingFolder(const StagingFolder&) = delete;
  StagingFolder& operator=(const StagingFolder&) = delete;
  ~StagingFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Runs `action` while the folder cannot be discarded. Throws FileError if it already has been.
  void while_intact(FunctionRef<void()> action) const;

  /// Removes the folder and all in it, if that has not happened yet.
  void remove() const;

 private:
  std::filesystem::path path_;
};

}  // namespace sluice::io
