// Output that appears whole or not at all, on a file system that all ranks share.
// The driver makes a StagedOutput, tasks write into its path(), and the driver commits. Failures throw FileError.
#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "sluice/base/function_ref.hpp"

namespace sluice {
enum class IfExists { fail, replace };
enum class Compression { none, gzip, zstd };
}  // namespace sluice

namespace sluice::io {

/// A hidden place beside the destination. Unless it is committed, the destructor removes it.
class StagedOutput {
 public:
  enum class Kind { file, folder };

  /// Creates missing parent folders, and fails at once if commit() would refuse the destination as it is now.
  /// IfExists::replace replaces only a regular file or, for Kind::folder, a folder of part files and _SUCCESS.
  /// With a `tag`, what is staged outlives an interruption, and the next output with that tag carries on from it.
  StagedOutput(const std::string& destination, Kind kind, IfExists if_exists, const std::string& tag = {});
  StagedOutput(const StagedOutput&) = delete;
  StagedOutput& operator=(const StagedOutput&) = delete;
  ~StagedOutput();

  /// Absolute, with links followed, so that output goes where a link points and the link stays.
  [[nodiscard]] static std::string resolve(const std::string& destination, Kind kind);
  // These take a resolved destination.
  /// Throws unless the output may take the destination's place. Returns whether something is there.
  static bool check_destination(const std::string& destination, Kind kind, IfExists if_exists);
  [[nodiscard]] static bool was_interrupted(const std::string& destination, const std::string& tag);
  static void remove_interrupted(const std::string& destination, const std::string& tag);

  /// The absolute path of the file or folder, empty at first, that tasks write into.
  [[nodiscard]] const std::string& path() const;

  /// For a folder: makes what PartWriter::finish() named a part of the output. Other attempts are not.
  void accept_part(std::string attempt);
  /// For a file.
  void set_size(std::uint64_t bytes);

  /// Makes the output durable and renames it into place; a folder gains an empty _SUCCESS. Old data is removed only
  /// once the new is in place. Just before the renaming, `announce` gets what stamp_of() will say of the destination.
  void commit(FunctionRef<void(std::uint64_t)> announce = [](std::uint64_t /*stamp*/) {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A hash of the names, sizes and times of a file, or of a folder's files. Nothing if the path does not exist.
[[nodiscard]] std::optional<std::uint64_t> stamp_of(const std::string& path);

/// Removes all that this process has staged without a tag and not committed; committing any of it then fails.
/// For any thread, but not for a signal handler.
void discard_staged_outputs();

/// One attempt at one partition's file in a staged folder. Several attempts may run at once.
class PartWriter {
 public:
  PartWriter(const std::string& staged_folder, std::size_t partition, Compression compression);
  PartWriter(const PartWriter&) = delete;
  PartWriter& operator=(const PartWriter&) = delete;
  /// Leaves nothing behind unless finish() succeeded.
  ~PartWriter();

  void write(std::string_view bytes);

  /// Makes the file durable, and returns its name. Once accepted it is part-00000, part-00000.gz or part-00000.zst.
  [[nodiscard]] std::string finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// One task's stretch of a staged file, from `offset` on. A retry writes over the same stretch.
class RangeWriter {
 public:
  RangeWriter(const std::string& staged_file, std::uint64_t offset);
  RangeWriter(const RangeWriter&) = delete;
  RangeWriter& operator=(const RangeWriter&) = delete;
  ~RangeWriter();

  void write(std::span<const std::byte> bytes);

  /// After this, StagedOutput::commit() on any node makes the stretch durable, if it is not `durable` at once.
  void finish(bool durable = false);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice::io
