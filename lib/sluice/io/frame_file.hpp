// Frames in files that outlive the program. Each slot appends to a file of its own, so the number of files does not
// grow with the number of partitions.
//
// A frame is stored as its 32-bit bucket and rows, its 64-bit size and checksum, and its bytes, padded to 8. Each
// checksum includes the one before it, so a frame is good only in its own place.
#pragma once
#include <cstdint>
#include <memory>
#include <string>

#include "sluice/base/function_ref.hpp"
#include "sluice/storage/frame.hpp"

namespace sluice::io {

/// Where one task's frames are.
struct Stretch {
  std::string file;  ///< within its folder, which may be moved
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint64_t seed = 0;  ///< of its checksums
};

/// Errors are FileErrors.
class FrameFileWriter {
 public:
  /// Makes `folder`, but not its parent: a node that lacks that does not share the file system.
  FrameFileWriter(const std::string& folder, unsigned slot);
  ~FrameFileWriter();

  void write(const storage::Frame& frame);
  /// After this, sync_files() on any node makes the stretch durable.
  [[nodiscard]] Stretch finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Checks each frame before it passes it on; its map and attempt are 0. Throws DamagedFile.
void read_frames(const std::string& folder, const Stretch& stretch, FunctionRef<void(const storage::Frame&)> consume);

/// Makes the files in a folder, and their names, durable.
void sync_files(const std::string& folder);

}  // namespace sluice::io
