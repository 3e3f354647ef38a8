// The records of one part of a CSV file, and the header of that file.
#pragma once
#include "sluice/sql/sources/csv/csv_tokenizer.hpp"
#include "sluice/sql/sources/text/text_stream.hpp"

namespace sluice::sql {

struct CsvLayout {
  CsvDialect dialect;
  std::string encoding;
  bool has_header;
  std::uint64_t skipped_lines;
};

/// A line break may lie within quotes, so only reading from the file's start tells for sure where a record begins. A
/// part instead judges by the text that follows its edge, and reads from the start only if that is unclear. The part
/// before it makes the same judgement and checks it when it gets there, so a wrong one is an error and never wrong
/// rows.
class CsvPart {
 public:
  /// `layout` and `file` must outlive it. There is no `task` on the driver.
  CsvPart(const CsvLayout& layout, const io::InputFile& file, FilePart part, executor::Task* task);

  /// The fields of the file's first record, whether or not that is a header. None if it has no record.
  [[nodiscard]] const std::vector<std::string>& first_fields() const { return first_fields_; }
  [[nodiscard]] const std::string& first_text() const { return first_text_; }
  [[nodiscard]] bool first_is_sound() const { return first_is_sound_; }

  /// Fills tokens() with the next records. False at the end.
  [[nodiscard]] bool next();
  [[nodiscard]] const CsvTokenizer& tokens() const { return tokens_; }
  [[nodiscard]] const TextStream& stream() const { return stream_; }
  /// As "line 12 of 'path'". If the part began amid a record, it throws an error that says so instead.
  [[nodiscard]] std::string describe(const CsvRecord& record) const;

 private:
  void read_start();
  /// Fills tokens() with records that begin before `end`.
  bool read(std::uint64_t end, std::size_t most);
  [[nodiscard]] std::uint64_t place() const { return stream_.offset() + used_; }
  /// Where a record, or a blank line, first begins at or after `offset`, by the next `window` bytes.
  [[nodiscard]] std::uint64_t judge_edge(std::uint64_t offset, std::size_t window) const;
  [[nodiscard]] std::uint64_t find_edge(std::uint64_t offset) const;
  [[noreturn]] void fail_edge() const;

  const CsvLayout& layout_;
  TextStream stream_;
  CsvTokenizer tokens_;
  std::size_t used_ = 0;
  std::uint64_t data_begin_ = 0;  // after the header
  std::uint64_t begin_ = 0;
  std::uint64_t end_ = kToTheEnd;
  std::vector<std::string> first_fields_;
  std::string first_text_;
  bool first_is_sound_ = true;
};

}  // namespace sluice::sql
