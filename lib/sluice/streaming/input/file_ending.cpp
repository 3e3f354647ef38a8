#include "sluice/streaming/input/file_ending.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "sluice/io/file_format.hpp"

namespace sluice::streaming {
namespace {

using namespace std::string_view_literals;

/// Unlike io::FileReader, it expects the file to change.
struct Peek {
  const io::InputFile& file;
  const io::Descriptor& opened;

  /// Fewer at the end of the file.
  [[nodiscard]] std::string at(std::uint64_t offset, std::size_t count) const {
    std::string bytes(count, '\0');
    const ssize_t got = io::retry_interrupted(
        [&] { return ::pread(opened.number(), bytes.data(), count, static_cast<off_t>(offset)); });
    if (got < 0) io::throw_file_error("read", file.path);
    bytes.resize(static_cast<std::size_t>(got));
    return bytes;
  }
  [[nodiscard]] std::string last(std::size_t count) const {
    return at(file.size - std::min<std::uint64_t>(count, file.size), std::min<std::uint64_t>(count, file.size));
  }
  /// For a file that lacks its ending. Zeros may be room that its writer has yet to fill.
  [[nodiscard]] Ending cut_or_foreign(std::string_view magic) const {
    const std::string start = at(0, magic.size());
    return magic.starts_with(start) || start.find_first_not_of('\0') == std::string::npos ? Ending::cut
                                                                                          : Ending::foreign;
  }
};

std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  std::memcpy(&number, bytes.data(), std::min(bytes.size(), sizeof number));
  return number;
}

/// Parquet's and Arrow's files end with the footer's length and what they began with.
Ending footer_ending(const Peek& peek, std::string_view magic) {
  const std::string tail = peek.last(4 + magic.size());
  const bool whole = tail.ends_with(magic) && little_endian(tail.substr(0, 4)) + 4 + 2 * magic.size() <= peek.file.size;
  return whole ? Ending::sealed : peek.cut_or_foreign(magic);
}

Ending hdf5_ending(const Peek& peek) {
  constexpr std::string_view kSignature = "\x89HDF\r\n\x1a\n";
  constexpr std::size_t kLeastSuperblock = 48;
  constexpr unsigned kWriterFlags = 0b101;
  // A user block of a power of two may come first.
  for (std::uint64_t offset = 0; offset < peek.file.size; offset = std::max<std::uint64_t>(512, offset * 2)) {
    const std::string block = peek.at(offset, 128);
    if (!block.starts_with(kSignature)) continue;
    if (block.size() < kLeastSuperblock) return Ending::cut;
    const auto byte = [&block](std::size_t index) -> unsigned { return static_cast<unsigned char>(block[index]); };
    const unsigned version = byte(8);
    const std::size_t width = byte(version < 2 ? 13 : 9);
    const std::size_t end_field = (version < 2 ? 24 + 4 * version : 12) + 2 * width;
    if (end_field + width > block.size()) return Ending::cut;
    const std::uint64_t end = little_endian(block.substr(end_field, width));
    if (end > peek.file.size) return Ending::cut;
    // Earlier superblocks do not tell whether the file is open.
    if (version >= 3) return (byte(11) & kWriterFlags) != 0 ? Ending::cut : Ending::closed;
    return end == peek.file.size ? Ending::plausible : Ending::doubtful;
  }
  return peek.cut_or_foreign(kSignature);
}

Ending text_ending(const Peek& peek, bool is_json) {
  if (io::is_named_as_compressed(peek.file.path)) return Ending::plausible;
  const std::string tail = peek.last(64);
  if (tail.ends_with('\n')) return Ending::plausible;
  if (!is_json) return Ending::doubtful;
  const std::size_t last = tail.find_last_not_of(" \t\r\n");
  return last == std::string::npos || tail[last] == '}' || tail[last] == ']' ? Ending::plausible : Ending::cut;
}

}  // namespace

Ending ending_of(std::string_view format, const io::InputFile& file, const io::Descriptor& opened) {
  constexpr std::string_view kArrowMessage = "\xFF\xFF\xFF\xFF";
  const Peek peek{file, opened};
  if (file.size == 0) return Ending::cut;
  if (format == "parquet") return footer_ending(peek, "PAR1");
  if (format == "hdf5") return hdf5_ending(peek);
  if (format == "orc")
    return file.size > 7 && peek.last(4).starts_with("ORC") ? Ending::sealed : peek.cut_or_foreign("ORC");
  if (format != "arrow") return text_ending(peek, format == "json");
  if (peek.at(0, 4) != kArrowMessage) return footer_ending(peek, "ARROW1");
  return peek.last(8) == "\xFF\xFF\xFF\xFF\0\0\0\0"sv ? Ending::plausible : Ending::doubtful;
}

}  // namespace sluice::streaming
