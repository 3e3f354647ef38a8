#include "sluice/sql/sources/text/text_stream.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "sluice/executor/task.hpp"
#include "sluice/io/file_format.hpp"
#include "sluice/sql/sources/text/byte_search.hpp"
#include "sluice/sql/types/error.hpp"

// The C library's own. Where GNU libiconv is installed, <iconv.h> renames them to a library that we do not link.
extern "C" {
void* iconv_open(const char* to, const char* from);
std::size_t iconv(void* converter, char** in, std::size_t* in_left, char** out, std::size_t* out_left);
int iconv_close(void* converter);
}

namespace sluice::sql {
namespace {
using namespace std::string_view_literals;

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
constexpr std::size_t kFirstStep = 16 * kKiB;
constexpr std::size_t kLargestStep = 512 * kKiB;
constexpr std::size_t kLongestRecord = 256 * kMiB;

/// Reads a source's first bytes, and gives them out again.
struct Peeked {
  explicit Peeked(io::ByteSource source) : rest(std::move(source)), head(io::kSignatureSize, '\0') {
    head.resize(rest(head));
  }
  std::size_t operator()(std::span<char> out) {
    const std::size_t count = head.copy(out.data(), out.size());
    head.erase(0, count);
    return count + (count < out.size() ? rest(out.subspan(count)) : 0);
  }

  io::ByteSource rest;
  std::string head;
};

std::shared_ptr<void> open_converter(const std::string& encoding) {
  void* const converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    fail("INVALID_PARAMETER_VALUE.CHARSET", fmt::format("The option `encoding` names no encoding: '{}'.", encoding));
  return {converter, iconv_close};
}

struct Converted {
  std::size_t operator()(std::span<char> out) {
    while (ready.size() < out.size() && convert_more()) continue;
    const std::size_t count = ready.copy(out.data(), out.size());
    ready.erase(0, count);
    return count;
  }

  bool convert_more() {
    const std::size_t kept = raw.size();
    raw.resize(kept + kFirstStep);
    raw.resize(kept + source(std::span(raw).subspan(kept)));
    if (raw.empty()) return false;
    char* in = raw.data();
    std::size_t in_left = raw.size();
    std::size_t out_left = 4 * in_left;
    ready.resize(ready.size() + out_left);
    char* out = ready.data() + ready.size() - out_left;
    const bool stopped = iconv(converter.get(), &in, &in_left, &out, &out_left) == ~std::size_t{0};
    if (stopped && (errno == EILSEQ || raw.size() == kept))
      fail("MALFORMED_CHARACTER_CODING", fmt::format("'{}' is not in {}. Set the option `encoding`.", path, encoding));
    ready.resize(ready.size() - out_left);
    raw.erase(0, raw.size() - in_left);
    return true;
  }

  io::ByteSource source;
  std::string path;
  std::string encoding;
  std::shared_ptr<void> converter = open_converter(encoding);
  std::string raw = {};
  std::string ready = {};
};

std::string encoding_by_mark(std::string_view head) {
  if (head.starts_with("\xFF\xFE\0\0"sv) || head.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32";
  return head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF") ? "UTF-16" : "";
}

}  // namespace

void check_encoding(const std::string& encoding) {
  if (!encoding.empty()) (void)open_converter(encoding);
}

TextStream::TextStream(const io::InputFile& file, std::string encoding, executor::Task* task)
    : reader_(file), encoding_(std::move(encoding)), task_(task) {
  if (task != nullptr) reservation_.emplace(task->workspace());
  Peeked content(reader_.stream(0, file.size));
  if (const Compression compression = io::compression_of(content.head); compression != Compression::none) {
    unpacked_.emplace(reader_, compression);
    content = Peeked([this](std::span<char> out) { return unpacked_->read(out); });
    can_seek_ = false;
  }
  if (encoding_.empty()) encoding_ = encoding_by_mark(content.head);
  if (!encoding_.empty()) {
    content = Peeked(Converted{std::move(content), file.path, encoding_});
    can_seek_ = false;
  }
  io::refuse_unless_text(content.head, file.path);
  if (content.head.starts_with(kUtf8Mark)) {
    content.head.erase(0, kUtf8Mark.size());
    offset_ = kUtf8Mark.size();
  }
  source_ = std::move(content);
}

void TextStream::seek(std::uint64_t offset) {
  source_ = reader_.stream(offset, file().size);
  offset_ = offset;
  size_ = 0;
  is_last_ = false;
}

void TextStream::advance(std::size_t used, std::uint64_t until) {
  const std::string_view kept = bytes().substr(used);
  if (kept.size() >= kLongestRecord) {
    fail("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION",
         fmt::format("The record at {} is longer than {}, which is the limit.", describe(kept.data()),
                     format_size(kLongestRecord)));
  }
  step_ = std::clamp(4 * step_, kFirstStep, kLargestStep);
  const std::uint64_t wanted = until - std::min(until, offset_ + size_);
  // Doubling keeps the work linear when a record is searched again from its start.
  const std::size_t count = std::max({std::min<std::uint64_t>(step_, wanted), kept.size(), 4 * kKiB});
  const std::size_t needed = kept.size() + count + kPadding;
  if (spare_.memory.use_count() != 1 || spare_.capacity < needed) {
    const std::size_t capacity = round_up(needed, kFirstStep);
    if (reservation_) reservation_->cover(buffer_.capacity + capacity);
    spare_ = {allocate(capacity), capacity};
  }
  char* const out = static_cast<char*>(spare_.memory.get());
  const std::size_t added = source_({std::ranges::copy(kept, out).out, count});
  std::swap(buffer_, spare_);
  offset_ += used;
  size_ = kept.size() + added;
  is_last_ = added < count;
  std::memset(out + size_, '\n', kPadding);
  if (task_ == nullptr) return;
  task_->check_cancelled();
  task_->metrics().input_bytes += can_seek_ ? added : is_last_ ? file().size : 0;
}

std::string TextStream::describe(const char* place) const {
  const std::uint64_t offset = offset_ + static_cast<std::uint64_t>(place - bytes().data());
  std::uint64_t line = 1;
  char before = 0;
  TextStream again(file(), encoding_, nullptr);
  while (!again.is_last() && again.offset() + again.bytes().size() < offset) {
    again.advance(again.bytes().size());
    for (const char c : again.bytes().substr(0, offset - again.offset())) {
      if (c == '\r' || (c == '\n' && before != '\r')) ++line;
      before = c;
    }
  }
  return fmt::format("line {} of '{}'", line, file().path);
}

void TextStream::check_utf8(std::string_view text) const {
  if (simdjson::validate_utf8(text)) return;
  const auto first_line = [&text] { return text.substr(0, text.find_first_of("\r\n")); };
  while (simdjson::validate_utf8(first_line())) text.remove_prefix(first_line().size() + 1);
  fail("MALFORMED_CHARACTER_CODING", fmt::format("The text at {} is not UTF-8. Set the option `encoding`, as to "
                                                 "'windows-1252' or 'ISO-8859-1'.",
                                                 describe(text.data())));
}

LineReader::LineReader(const io::InputFile& file, FilePart part, std::string encoding,
                       std::optional<std::string> separator, executor::Task* task)
    : stream_(file, std::move(encoding), task),
      separator_(std::move(separator)),
      end_(stream_.can_seek() && !separator_ ? part.end
           : part.begin == 0                 ? kToTheEnd
                                             : 0) {
  if (end_ == 0 || part.begin <= stream_.offset()) return;
  stream_.seek(part.begin - 1);
  skips_first_ = true;  // it began in the part before
}

std::span<const std::string_view> LineReader::next() {
  lines_.clear();
  while (stream_.offset() + used_ < end_) {
    if (used_ < stream_.bytes().size()) separator_ ? split_at_separator() : split_lines();
    if (!lines_.empty()) return lines_;
    if (stream_.is_last()) break;
    stream_.advance(std::exchange(used_, 0), end_);
  }
  stream_.check_unchanged();
  return {};
}

void LineReader::split_lines() {
  const char* const first = stream_.bytes().data();
  const char* const last = first + stream_.bytes().size();
  const char* const limit = first + std::min<std::uint64_t>(stream_.bytes().size(), end_ - stream_.offset());
  // What follows a CR decides whether the line ends there.
  const char* const undecided = stream_.is_last() ? last + 1 : last - 1;
  const char* line = first + used_;
  ByteSearch ends('\n', '\r', '\n');
  ends.seek(line);
  while (line < limit && lines_.size() < kBatchRows) {
    const char* end = ends.next();
    if (end >= undecided) break;
    if (!std::exchange(skips_first_, false)) lines_.emplace_back(line, end);
    if (end[0] == '\r' && end[1] == '\n') end = ends.next();
    line = std::min(end + 1, last);
  }
  used_ = static_cast<std::size_t>(line - first);
}

void LineReader::split_at_separator() {
  const std::string_view bytes = stream_.bytes();
  while (used_ < bytes.size() && lines_.size() < kBatchRows) {
    const std::size_t end = separator_->empty() ? std::string_view::npos : bytes.find(*separator_, used_);
    if (end == std::string_view::npos && !stream_.is_last()) return;
    lines_.push_back(bytes.substr(used_, end - used_));
    used_ = end == std::string_view::npos ? bytes.size() : end + separator_->size();
  }
}

}  // namespace sluice::sql
