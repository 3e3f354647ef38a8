// A streaming query's place on the shared file system: the records `commit` and `intent`, and a folder `state`.
#pragma once
#include <filesystem>

#include "sluice/io/descriptor.hpp"
#include "sluice/io/staging_folder.hpp"
#include "sluice/streaming/checkpoint/commit.hpp"

namespace sluice::streaming {

/// Unlike a run's folder, it is good for any build of the program, and for other programs.
class CheckpointFolder {
 public:
  /// Keeps other queries out. With no `location` no record is written, and large state goes to a temporary folder.
  CheckpointFolder(const Context& context, const std::optional<std::string>& location);
  CheckpointFolder(const CheckpointFolder&) = delete;
  CheckpointFolder& operator=(const CheckpointFolder&) = delete;
  ~CheckpointFolder();

  [[nodiscard]] bool is_temporary() const { return !lock_.is_open(); }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Made on first use.
  [[nodiscard]] std::filesystem::path state_folder();

  [[nodiscard]] std::optional<Commit> last_commit() const;
  [[nodiscard]] std::optional<Intent> last_intent() const;
  /// Atomic and durable.
  void store(const Commit& commit) const;
  void store(const Intent& intent) const;

 private:
  std::filesystem::path path_;
  io::Descriptor lock_;
  std::optional<io::StagingFolder> temporary_;
};

}  // namespace sluice::streaming
