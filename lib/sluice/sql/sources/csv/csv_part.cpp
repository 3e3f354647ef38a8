#include "sluice/sql/sources/csv/csv_part.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

constexpr std::size_t kWindowBytes = 256 * kKiB;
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
  if (part.end < file.size) end_ = judge_edge(part.end);
  if (part.begin <= data_begin_) return;
  begin_ = judge_edge(part.begin);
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

std::uint64_t CsvPart::judge_edge(std::uint64_t offset) const {
  if (offset <= data_begin_) return data_begin_;
  const io::InputFile& file = stream_.file();
  std::string bytes(std::min<std::uint64_t>(kWindowBytes, file.size - (offset - 1)), '\0');
  io::FileReader(file).read_at(offset - 1, bytes);
  const bool is_last = offset - 1 + bytes.size() == file.size;
  const std::size_t line_end = bytes.find_first_of("\r\n");
  if (line_end == std::string::npos) return is_last ? file.size : find_edge(offset);
  const char quote = layout_.dialect.quote;
  if (quote == 0) return offset + line_end;

  // Either that line break ends a record, or it lies within quotes, as it would if it were the opening one.
  CsvTokenizer trial(layout_.dialect);
  const std::string_view window = std::string_view(bytes).substr(line_end);
  trial.tokenize_copy(window, is_last, kRecordsJudged);
  const bool may_be_outside = look_right(trial.records(), first_fields_.size());
  bytes[line_end] = quote;
  const std::size_t inside_end = trial.tokenize_copy(window, is_last, 1);
  bool may_be_inside = !trial.records().empty() && trial.records().front().fault == QuoteFault::none;
  if (may_be_inside) {
    trial.tokenize_copy(window.substr(inside_end), is_last, kRecordsJudged);
    may_be_inside = look_right(trial.records(), first_fields_.size());
  }
  if (may_be_inside == may_be_outside) return find_edge(offset);
  return offset + line_end + (may_be_inside ? inside_end - 1 : 0);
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
