// What CSV, JSON and plain text have in common: cutting, sampling, compression, and what to do with a bad record.
#pragma once
#include <functional>

#include "sluice/sql/sources/text/text_stream.hpp"

namespace sluice::sql {

enum class ParseMode : std::uint8_t { fail_fast, permissive, drop_malformed };

/// The options `mode` and `columnNameOfCorruptRecord`.
struct BadRecords {
  BadRecords(const SourceOptions& options, ParseMode usual);

  /// The field that gets the text of a bad record, if there is one.
  [[nodiscard]] std::optional<std::size_t> column_in(std::span<const Field> schema) const;

  ParseMode mode;
  std::string column;
};

/// `place` is as "line 3 of 'path'", and `cause` one or more sentences.
[[noreturn]] void fail_record(std::string_view place, std::string_view cause);
/// For a value that the inferred schema would damage. No mode allows that.
[[noreturn]] void fail_sample(std::string_view place, std::string_view cause);
[[noreturn]] void fail_column_type(std::string_view format, const Field& field);
/// In quotes, and cut short if it is long.
[[nodiscard]] std::string excerpt(std::string_view text);

struct SamplePart {
  const io::InputFile* file;
  FilePart part;
  /// Stop after about so much text, as a part that cannot be cut may be far longer.
  std::uint64_t most_bytes;
};

struct Sample {
  std::vector<SamplePart> parts;
  bool is_everything;
};

/// Appends one row, without its line's end.
using RowFormatter = std::function<void(std::string& out, const Batch& batch, std::size_t row)>;

class TextFileFormat : public FileFormat {
 public:
  [[nodiscard]] TableStatistics statistics(std::span<const io::InputFile> files, const Schema& schema) final;
  [[nodiscard]] std::vector<FilePart> cut(const io::InputFile& file, std::uint64_t bytes) final;
  [[nodiscard]] std::string extension() final;

 protected:
  TextFileFormat(const SourceOptions& options, std::string extension, bool can_cut);

  [[nodiscard]] const SourceOptions& options() const { return options_; }
  /// Empty for UTF-8.
  [[nodiscard]] const std::string& encoding() const { return encoding_; }
  /// All of small input, and otherwise stretches from its start to its end.
  [[nodiscard]] Sample sample(std::span<const io::InputFile> files);
  /// `header` is the first line, if there is one.
  [[nodiscard]] std::unique_ptr<FileSink> write_lines(const std::string& path, const std::optional<std::string>& header,
                                                      RowFormatter format) const;

 private:
  [[nodiscard]] Compression compression() const;

  const SourceOptions& options_;
  std::string extension_;
  std::string encoding_;
  bool can_cut_;
};

/// The option `lineSep`, unless it is one that is understood anyway.
[[nodiscard]] std::optional<std::string> odd_line_separator(const SourceOptions& options);

}  // namespace sluice::sql
