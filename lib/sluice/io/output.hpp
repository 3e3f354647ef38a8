// Output that appears whole or not at all, on a file system that all ranks share.
// The driver makes a StagedOutput, tasks write into its path(), and the driver commits. Failures throw FileError.
#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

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
  StagedOutput(const std::string& destination, Kind kind, IfExists if_exists);
  StagedOutput(const StagedOutput&) = delete;
  StagedOutput& operator=(const StagedOutput&) = delete;
  ~StagedOutput();

  /// The absolute path of the file or folder, empty at first, that tasks write into.
  [[nodiscard]] const std::string& path() const;

  /// Makes the output durable and renames it into place. A folder gains an empty _SUCCESS and loses what failed
  /// attempts left in it. Old data is removed only once the new is in place.
  void commit();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Removes all that this process has staged and not committed; committing any of it then fails.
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

  /// Makes the file durable and names it part-00000, part-00000.gz or part-00000.zst.
  void finish();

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

  /// After this, StagedOutput::commit() on any node makes the stretch durable.
  void finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice::io
