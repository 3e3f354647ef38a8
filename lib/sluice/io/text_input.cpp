#include "sluice/io/text_input.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "sluice/io/compressed_reader.hpp"
#include "sluice/io/file_format.hpp"
#include "sluice/io/file_reader.hpp"
#include "sluice/io/line_splitter.hpp"
#include "sluice/io/split_plan.hpp"

namespace sluice::io {
namespace {

/// Where the first line that starts in [from, limit) does so, or `limit` if none does.
std::uint64_t next_line_start(const FileReader& reader, std::uint64_t from, std::uint64_t limit,
                              std::span<char> scratch) {
  if (from == 0 || from >= limit) return std::min(from, limit);
  // The byte before a position and the byte at it decide whether a line starts there, so windows overlap by one.
  std::size_t window = 4 * kKiB;
  for (std::uint64_t offset = from - 1; offset + 1 < limit; window = scratch.size()) {
    const std::span<char> bytes = scratch.first(std::min<std::uint64_t>(window, limit - offset));
    reader.read_at(offset, bytes);
    const std::string_view before(bytes.data(), bytes.size() - 1);
    const std::size_t stop = std::min(before.find('\n'), before.find('\r'));
    if (stop != std::string_view::npos) {
      return offset + stop + (bytes[stop] == '\r' && bytes[stop + 1] == '\n' ? 2 : 1);
    }
    offset += before.size();
  }
  return limit;
}

/// Splits the first piece of a file's content, which is where a byte order mark would be.
void split_first_piece(const ByteSource& source, std::string_view path, LineSplitter& lines) {
  constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
  const std::span<char> space = lines.space();
  std::string_view piece(space.data(), source(space));
  refuse_unless_text(piece, path);
  if (piece.starts_with(kUtf8Mark)) {
    piece.remove_prefix(kUtf8Mark.size());
    std::memmove(space.data(), piece.data(), piece.size());
  }
  lines.add(piece.size());
}

void split_rest(const ByteSource& source, LineSplitter& lines) {
  while (const std::size_t count = source(lines.space())) lines.add(count);
  lines.finish();
}

std::uint64_t read_plain(const FileReader& reader, const FileRange& range, LineSplitter& lines) {
  // Searching no further than the range's end keeps the work linear when one line covers many ranges.
  const std::uint64_t begin = next_line_start(reader, range.begin, range.end, lines.space());
  if (begin == range.end) return 0;
  const std::uint64_t end = next_line_start(reader, range.end, range.file.size, lines.space());
  const ByteSource source = reader.stream(begin, end);
  if (begin == 0) split_first_piece(source, range.file.path, lines);
  split_rest(source, lines);
  return end - begin;
}

std::uint64_t read_compressed(const FileReader& reader, Compression compression, LineSplitter& lines) {
  CompressedReader content(reader, compression);
  const ByteSource source = [&](std::span<char> out) { return content.read(out); };
  split_first_piece(source, reader.file().path, lines);
  split_rest(source, lines);
  return reader.file().size;
}

std::uint64_t read_range(const FileReader& reader, const FileRange& range, LineSplitter& lines) {
  std::array<char, kSignatureSize> bytes{};
  const std::string_view signature(bytes.data(), reader.stream(0, range.file.size)(bytes));
  if (const Compression compression = compression_of(signature); compression != Compression::none) {
    return range.begin == 0 ? read_compressed(reader, compression, lines) : 0;
  }
  refuse_unless_text(signature, range.file.path);
  return read_plain(reader, range, lines);
}

}  // namespace

std::vector<Split> plan_text_splits(std::span<const InputFile> files, SplitCount count) {
  return plan_splits(files, 1, count);
}

std::uint64_t read_lines(const Split& split, LineConsumer consume) {
  LineSplitter lines(consume);
  std::uint64_t bytes = 0;
  for (const FileRange& range : split) {
    if (range.begin == range.end) continue;
    const FileReader reader(range.file);
    bytes += read_range(reader, range, lines);
    reader.check_unchanged();
  }
  return bytes;
}

}  // namespace sluice::io
