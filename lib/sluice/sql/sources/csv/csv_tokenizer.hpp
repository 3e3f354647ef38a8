// Finds the records and fields in a piece of CSV text, and copies none of it.
#pragma once
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sluice/sql/columns/vector.hpp"
#include "sluice/sql/sources/options.hpp"

namespace sluice::sql {

/// By default that of RFC 4180. A character that is 0 is not in use.
struct CsvDialect {
  explicit CsvDialect(const SourceOptions& options);

  std::string separator;
  char quote;
  char escape;  ///< of a quote within quotes, which may also be doubled
  char comment;
  bool trims_start;
  bool trims_end;
  std::string null_text;
  std::string empty_text;  ///< what "" is read as
};

struct CsvField {
  std::uint32_t begin;
  std::uint32_t size : 30;
  std::uint32_t is_quoted : 1;
  std::uint32_t has_escapes : 1;
};

enum class QuoteFault : std::uint8_t { none, stray, unclosed };

struct CsvRecord {
  std::uint32_t begin;
  std::uint32_t end;
  std::uint32_t first_field;
  std::uint32_t fields;
  QuoteFault fault;
};

/// Records end at LF or CR, and blank ones and comments are passed over. A quote counts only at a field's start.
class CsvTokenizer {
 public:
  /// `dialect` must outlive it.
  explicit CsvTokenizer(const CsvDialect& dialect) : dialect_(dialect) {}

  /// Finds up to `most` records that begin in [from, limit) of `text`, and returns where the next may begin. Unless
  /// `is_last`, one that reaches the end of `text` is left for later. TextStream::kPadding line feeds follow `text`.
  std::size_t tokenize(std::string_view text, std::size_t from, std::size_t limit, bool is_last, std::size_t most);
  /// Finds the first record in a copy of `text`.
  void tokenize_one(std::string_view text);

  [[nodiscard]] std::span<const CsvRecord> records() const { return records_; }
  [[nodiscard]] std::string_view text_of(const CsvRecord& record) const {
    return {text_ + record.begin, text_ + record.end};
  }
  /// With no data() if it is null, or the record has no such field. Unescaped text goes into `heap`.
  [[nodiscard]] std::string_view value(const CsvRecord& record, std::size_t column, TextHeap& heap) const {
    if (column >= record.fields) return {};
    const CsvField field = fields_[record.first_field + column];
    std::string_view text(text_ + field.begin, field.size);
    if (field.size == 0) {
      if (!field.is_quoted) return {};
      text = heap_copy(dialect_.empty_text, heap);
    } else if (field.has_escapes) {
      text = unescape(text, heap);
    }
    return text == dialect_.null_text ? std::string_view() : text;
  }
  /// Each field as it is, with none taken for null.
  [[nodiscard]] std::vector<std::string> names(const CsvRecord& record) const;

 private:
  [[nodiscard]] std::string_view unescape(std::string_view text, TextHeap& heap) const;
  [[nodiscard]] static std::string_view heap_copy(std::string_view text, TextHeap& heap);

  const CsvDialect& dialect_;
  const char* text_ = nullptr;
  std::string copy_;
  std::vector<CsvRecord> records_;
  std::vector<CsvField> fields_;  // only grows
};

}  // namespace sluice::sql
