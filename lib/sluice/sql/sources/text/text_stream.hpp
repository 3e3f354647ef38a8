// A text file as pieces of UTF-8, in buffers that vectors can share.
#pragma once
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sluice/io/compressed_reader.hpp"
#include "sluice/sql/sources/file_format.hpp"
#include "sluice/storage/workspace.hpp"

namespace sluice::sql {

inline constexpr std::uint64_t kToTheEnd = ~std::uint64_t{0};

/// Unpacks gzip and zstd, converts other encodings, and drops a byte order mark. It holds no bytes at first.
class TextStream {
 public:
  /// So many line feeds follow bytes(), as sentinels.
  static constexpr std::size_t kPadding = 128;

  /// An empty `encoding` is UTF-8, or what a byte order mark says. There is no `task` on the driver.
  TextStream(const io::InputFile& file, std::string encoding, executor::Task* task);
  TextStream(const TextStream&) = delete;
  TextStream& operator=(const TextStream&) = delete;
  ~TextStream() = default;

  [[nodiscard]] const io::InputFile& file() const { return reader_.file(); }
  /// Whether offsets are the file's own. If not, the part that begins at 0 reads all of the file.
  [[nodiscard]] bool can_seek() const { return can_seek_; }
  void seek(std::uint64_t offset);

  /// Drops the first `used` bytes and reads on, but not far past the offset `until`. Earlier pieces stay as they are
  /// for whoever holds their memory().
  void advance(std::size_t used, std::uint64_t until = kToTheEnd);

  [[nodiscard]] std::string_view bytes() const { return {static_cast<const char*>(buffer_.memory.get()), size_}; }
  [[nodiscard]] const std::shared_ptr<void>& memory() const { return buffer_.memory; }
  /// Of the first of bytes().
  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  /// Nothing follows bytes().
  [[nodiscard]] bool is_last() const { return is_last_; }

  /// As "line 12 of 'path'", for a place in bytes(). It reads the file from its start.
  [[nodiscard]] std::string describe(const char* place) const;
  /// Throws SqlError, naming the option `encoding`, unless this stretch of bytes() is UTF-8.
  void check_utf8(std::string_view text) const;
  void check_unchanged() const { reader_.check_unchanged(); }

 private:
  struct Piece {
    std::shared_ptr<void> memory;
    std::size_t capacity = 0;
  };

  io::FileReader reader_;
  std::string encoding_;
  executor::Task* task_;
  std::optional<storage::Reservation> reservation_;
  std::optional<io::CompressedReader> unpacked_;
  io::ByteSource source_;
  Piece buffer_;
  Piece spare_;
  std::size_t size_ = 0;
  std::size_t step_ = 0;
  std::uint64_t offset_ = 0;
  bool can_seek_ = true;
  bool is_last_ = false;
};

/// The lines that begin in a part of a file.
class LineReader {
 public:
  /// With no `separator`, lines end at LF, CRLF or CR; with an empty one, the file is one line. With either, the part
  /// must be all of the file.
  LineReader(const io::InputFile& file, FilePart part, std::string encoding, std::optional<std::string> separator,
             executor::Task* task);

  /// Empty at the end. They point into stream().bytes().
  [[nodiscard]] std::span<const std::string_view> next();
  [[nodiscard]] const TextStream& stream() const { return stream_; }

 private:
  void split_lines();
  void split_at_separator();

  TextStream stream_;
  std::optional<std::string> separator_;
  std::uint64_t end_;
  std::size_t used_ = 0;
  bool skips_first_ = false;
  std::vector<std::string_view> lines_;
};

/// Throws SqlError if there is no such encoding.
void check_encoding(const std::string& encoding);

}  // namespace sluice::sql
