// Between CSV's fields and typed columns: inferring types, converting, and formatting.
#pragma once
#include <array>

#include "sluice/sql/sources/csv/csv_tokenizer.hpp"
#include "sluice/sql/sources/text/text_values.hpp"

namespace sluice::sql {

/// The types that hold every value so far of one column, without changing any.
class CsvTypeGuess {
 public:
  /// `parser` is an exact one. A text with no data() is a null.
  void add(std::span<const std::string_view> texts, const ValueParser& parser);
  /// The narrowest. A string if all were null.
  [[nodiscard]] Type type(bool prefers_date = true) const;

 private:
  unsigned ruled_out_ = 0;  // a bit for each choice
  std::size_t digits_ = 0;
};

/// Converts fields a column at a time.
class CsvColumns {
 public:
  /// Both must outlive it.
  CsvColumns(const CsvTokenizer& tokens, const ValueParser& parser) : tokens_(tokens), parser_(parser) {}

  /// Of these records of the tokenizer's. They last until the next call.
  [[nodiscard]] std::span<const std::string_view> texts(Selection records, std::size_t column);
  /// Its strings point into the tokenizer's text, which the caller must keep alive.
  [[nodiscard]] NewVector convert(Selection records, std::size_t column, const Type& type);
  /// The rows that the last convert() made null because they are not of the type.
  [[nodiscard]] Selection bad() const { return bad_; }

 private:
  const CsvTokenizer& tokens_;
  const ValueParser& parser_;
  Vector unescaped_;
  std::vector<std::string_view> texts_;
  std::vector<std::uint32_t> bad_;
};

class CsvFormatter {
 public:
  /// For a file, nothing is lost. Otherwise it is as Spark's to_csv, which trims blanks and keeps milliseconds.
  CsvFormatter(const SourceOptions& options, const Environment& environment, bool for_file);

  /// Appends one record, without its line's end.
  void format(std::string& out, std::span<const VectorPtr> columns, std::size_t row);
  [[nodiscard]] std::string header(const Schema& schema) const;

 private:
  void add_field(std::string& out, std::string_view text, bool is_text) const;

  CsvDialect dialect_;
  ValueFormatter values_;
  bool for_file_;
  bool quotes_all_;
  bool escapes_formulas_;
  std::string empty_text_;
  std::array<bool, 256> needs_quotes_{};
  std::string scratch_;
};

}  // namespace sluice::sql
