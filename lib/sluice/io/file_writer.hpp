// Writes a stretch of a file, keeping the disk busy meanwhile.
#pragma once
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "sluice/io/descriptor.hpp"

namespace sluice::io {

[[nodiscard]] inline std::string_view as_chars(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Unbuffered. Every failure throws FileError.
class FileWriter {
 public:
  /// Creates a file that must not exist yet.
  [[nodiscard]] static FileWriter create(const std::string& path);
  /// Opens an existing file, to write from `offset` on.
  [[nodiscard]] static FileWriter open_at(const std::string& path, std::uint64_t offset);

  /// Opens a file, or creates it, to write at its end.
  [[nodiscard]] static FileWriter append_to(const std::string& path);

  void write(std::string_view bytes);
  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  /// Makes the file that long, and writes on from there.
  void cut_at(std::uint64_t size);

  /// Waits until all that this node has written to the file is on the disk, then closes it.
  void sync_and_close();

  /// Closes the file such that sync_and_close() by another writer, on any node, covers what this one wrote.
  void hand_over();

 private:
  FileWriter(const std::string& path, int flags, std::uint64_t offset);
  void start_write_back();
  void close();

  std::string path_;
  Descriptor descriptor_;
  std::uint64_t offset_;
  std::uint64_t write_back_from_;
};

/// Makes the names in a folder durable.
void sync_folder(const std::string& path);

}  // namespace sluice::io
