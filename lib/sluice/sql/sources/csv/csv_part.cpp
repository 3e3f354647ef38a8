#include "sluice/sql/sources/csv/csv_part.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

constexpr std::size_t kFirstWindow = 16 * kKiB;
constexpr std::size_t kLargestWindow = 256 * kKiB;
constexpr std::size_t kRecordsJudged = 100;

bool look_right(std::span<const CsvRecord> records, std::size_t width) {
  std::size_t misfits = 0;
  for (const CsvRecord& record : records) {
    if (record.fault != QuoteFault::none) return false;
    if (record.fields != width) ++misfits;
  }
  return 2 * misfits <= records.size();
}

}  // namespace

CsvPart::CsvPart(const CsvLayout& layout, const io::InputFile& file, FilePart part, executor::Task* task)
    : layout_(layout), stream_(file, layout.encoding, task), tokens_(layout.dialect) {
  read_start();
  begin_ = data_begin_;
  if (!stream_.can_seek()) {
    if (part.begin > 0) end_ = begin_;
    return;
  }
  if (part.end < file.size) end_ = judge_edge(part.end, kFirstWindow);
  if (part.begin <= data_begin_) return;
  begin_ = judge_edge(part.begin, kFirstWindow);
  stream_.seek(begin_);
  used_ = 0;
}

void CsvPart::read_start() {
  for (std::uint64_t skipped = 0; skipped < layout_.skipped_lines;) {
    const std::string_view bytes = stream_.bytes();
    const std::size_t end = std::min(bytes.find_first_of("\r\n", used_), bytes.size());
    if (end + 1 < bytes.size()) {
      used_ = end + (bytes.substr(end).starts_with("\r\n") ? 2 : 1);
      ++skipped;
    } else if (stream_.is_last()) {
      used_ = bytes.size();
      break;
    } else {
      stream_.advance(std::exchange(used_, 0));
    }
  }
  if (read(kToTheEnd, 1)) {
    const CsvRecord& first = tokens_.records().front();
    first_fields_ = tokens_.names(first);
    first_text_ = tokens_.text_of(first);
    first_is_sound_ = first.fault == QuoteFault::none;
    if (!layout_.has_header) used_ = first.begin;
  }
  data_begin_ = place();
}

bool CsvPart::read(std::uint64_t end, std::size_t most) {
  while (place() < end) {
    const std::string_view bytes = stream_.bytes();
    const std::size_t from = used_;
    used_ = tokens_.tokenize(bytes, from, std::min<std::uint64_t>(bytes.size(), end - stream_.offset()),
                             stream_.is_last(), most);
    if (!tokens_.records().empty()) {
      stream_.check_utf8(bytes.substr(from, used_ - from));
      return true;
    }
    if (stream_.is_last() || place() >= end) break;
    stream_.advance(std::exchange(used_, 0), end);
  }
  return false;
}

bool CsvPart::next() {
  if (read(end_, kBatchRows)) return true;
  if (end_ != kToTheEnd && place() != end_) fail_edge();
  stream_.check_unchanged();
  return false;
}

std::uint64_t CsvPart::judge_edge(std::uint64_t offset, std::size_t window) const {
  if (offset <= data_begin_) return data_begin_;
  const io::InputFile& file = stream_.file();
  const std::size_t size = std::min<std::uint64_t>(window, file.size - (offset - 1));
  std::string bytes(size + TextStream::kPadding, '\n');
  io::FileReader(file).read_at(offset - 1, {bytes.data(), size});
  const std::string_view text(bytes.data(), size);
  const bool is_last = offset - 1 + size == file.size;
  const bool can_look_further = !is_last && window < kLargestWindow;
  const std::size_t line_end = bytes.find_first_of("\r\n");
  if (line_end == size && can_look_further) return judge_edge(offset, kLargestWindow);
  if (line_end == size) return is_last ? file.size : find_edge(offset);
  if (layout_.dialect.quote == 0) return offset + line_end;

  // Either that line break ends a record, or it lies within quotes, as it would if it were the opening one.
  CsvTokenizer trial(layout_.dialect);
  const auto looks_right_from = [&](std::size_t place) {
    trial.tokenize(text, place, size, is_last, kRecordsJudged);
    return look_right(trial.records(), first_fields_.size());
  };
  const bool may_be_outside = looks_right_from(line_end);
  bytes[line_end] = layout_.dialect.quote;
  const std::size_t inside_end = trial.tokenize(text, line_end, size, is_last, 1);
  if (trial.records().empty() && can_look_further) return judge_edge(offset, kLargestWindow);
  const bool may_be_inside =
      !trial.records().empty() && trial.records().front().fault == QuoteFault::none && looks_right_from(inside_end);
  if (may_be_inside == may_be_outside) return find_edge(offset);
  return may_be_inside ? offset - 1 + inside_end : offset + line_end;
}

std::uint64_t CsvPart::find_edge(std::uint64_t offset) const {
  const io::InputFile& file = stream_.file();
  CsvPart whole(layout_, file, {0, file.size}, nullptr);
  while (whole.read(offset, kBatchRows)) continue;
  return whole.place();
}

std::string CsvPart::describe(const CsvRecord& record) const {
  if (begin_ > data_begin_ && find_edge(begin_) != begin_) fail_edge();
  return stream_.describe(tokens_.text_of(record).data());
}

void CsvPart::fail_edge() const {
  fail("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION",
       fmt::format("'{}' cannot be read in parts, as it has a quote that is never closed, or a long quoted field that "
                   "looks like records. Set the option `multiLine` to true to read it in one.",
                   stream_.file().path));
}

}  // namespace sluice::sql
