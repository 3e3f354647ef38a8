// Reads a listed file, and notices if it is no longer what was listed.
#pragma once
#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "sluice/io/descriptor.hpp"
#include "sluice/io/file_list.hpp"

namespace sluice::io {

/// Fills the span with a stream's next bytes and returns how many: fewer than asked only at the stream's end.
using ByteSource = std::function<std::size_t(std::span<char>)>;

[[nodiscard]] InputFile to_input_file(std::string path, const struct stat& status);

/// Throws FileError if any is no longer what was listed.
void check_unchanged(std::span<const InputFile> files);

class FileReader {
 public:
  /// `file` must outlive the reader. Checks that it is unchanged.
  explicit FileReader(const InputFile& file);

  [[nodiscard]] const InputFile& file() const { return file_; }

  /// Fills `out`, which must not reach past the listed size.
  void read_at(std::uint64_t offset, std::span<char> out) const;

  /// The bytes in [begin, end). The reader must outlive the source.
  [[nodiscard]] ByteSource stream(std::uint64_t begin, std::uint64_t end) const;

  /// Call it after the last read, to catch a change made meanwhile.
  void check_unchanged() const;

 private:
  const InputFile& file_;
  Descriptor descriptor_;
};

}  // namespace sluice::io
