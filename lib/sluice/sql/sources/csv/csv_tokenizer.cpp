#include "sluice/sql/sources/csv/csv_tokenizer.hpp"

#include <algorithm>
#include <cstring>

#include "sluice/sql/sources/text/byte_search.hpp"
#include "sluice/sql/sources/text/text_stream.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

constexpr std::uint32_t kMostFields = 1'000'000;

bool is_blank(char c) { return c == ' ' || c == '\t'; }
bool ends_line(char c) { return c == '\n' || c == '\r'; }

char character_option(const SourceOptions& options, std::string_view name, char usual) {
  const std::string value = options.text(name, {&usual, 1});
  if (value.size() > 1 || ends_line(value[0])) fail_option(name, value, "one ASCII character, or none");
  return value[0];
}

std::string separator_of(const SourceOptions& options) {
  const std::string given = options.text("sep", options.text("delimiter", ","));
  std::string separator;
  for (std::size_t i = 0; i < given.size(); ++i) {
    const bool is_escape = given[i] == '\\' && (given[i + 1] == 't' || given[i + 1] == '\\');
    if (is_escape) ++i;
    separator += is_escape && given[i] == 't' ? '\t' : given[i];
  }
  if (separator.empty() || separator.size() > 32 || std::ranges::any_of(separator, ends_line))
    fail_option("sep", given, "1 to 32 characters, with no line break");
  return separator;
}

/// Moves through the text a field at a time.
class Cursor {
 public:
  Cursor(const CsvDialect& dialect, std::string_view text, std::size_t from)
      : dialect_(dialect),
        first_(text.data()),
        last_(first_ + text.size()),
        at_(first_ + from),
        separator_size_(dialect.separator.size()),
        quote_(dialect.quote == 0 ? '\n' : dialect.quote),
        is_plain_(separator_size_ == 1 && !dialect.trims_start && !dialect.trims_end),
        stops_(dialect.separator[0], '\n', '\r') {
    stops_.seek(at_);
  }

  [[nodiscard]] std::uint32_t place() const { return static_cast<std::uint32_t>(at_ - first_); }

  /// Passes over one blank line or comment, and its end.
  [[nodiscard]] bool skip_line() {
    const char* end = at_;
    if (*end == dialect_.comment && dialect_.comment != 0)
      while (!ends_line(*end)) ++end;
    else
      end = after_blanks(end);
    if (!ends_line(*end)) return false;
    at_ = end + 1;
    stops_.skip_to(at_);
    return true;
  }

  /// Moves past a field and what ends it. False if that is the record's end.
  [[gnu::always_inline]] bool read_field(CsvField& field, QuoteFault& fault) {
    const char* end = nullptr;
    if (is_plain_ && *at_ != quote_) [[likely]] {
      end = stops_.next();
      field = field_of(at_, end);
    } else {
      end = read_any_field(field, fault);
    }
    const bool goes_on = !ends_line(*end);
    at_ = end + (goes_on ? separator_size_ : 1);
    return goes_on;
  }

 private:
  [[nodiscard]] CsvField field_of(const char* begin, const char* end, bool quoted = false, bool escapes = false) const {
    return {static_cast<std::uint32_t>(begin - first_), static_cast<std::uint32_t>(end - begin), quoted, escapes};
  }

  [[nodiscard]] bool is_separator(const char* place) const {
    return *place == dialect_.separator[0] &&
           (separator_size_ == 1 || std::memcmp(place, dialect_.separator.data(), separator_size_) == 0);
  }

  [[nodiscard]] const char* after_blanks(const char* place) const {
    while (is_blank(*place) && !is_separator(place)) ++place;
    return place;
  }

  [[nodiscard, gnu::always_inline]] const char* next_stop(const char* from) {
    stops_.skip_to(from);
    const char* stop = stops_.next();
    while (!ends_line(*stop) && !is_separator(stop)) stop = stops_.next();
    return stop;
  }

  /// The quote that closes a field, or the end of the text.
  [[nodiscard]] const char* closing_quote(const char* from, bool& has_escapes) const {
    for (const char* const begin = from;; has_escapes = true) {
      const auto* quote = static_cast<const char*>(std::memchr(from, quote_, static_cast<std::size_t>(last_ - from)));
      if (quote == nullptr) return last_;
      const char* run = quote;
      if (dialect_.escape != quote_ && dialect_.escape != 0) {
        while (run > from && run[-1] == dialect_.escape) --run;
        has_escapes = has_escapes || std::find(begin, quote, dialect_.escape) != quote;
      }
      const bool is_escaped = (quote - run) % 2 == 1;
      if (!is_escaped && quote[1] != quote_) return quote;
      from = quote + (is_escaped ? 1 : 2);
    }
  }

  [[gnu::always_inline]] const char* read_any_field(CsvField& field, QuoteFault& fault) {
    const char* const begin = dialect_.trims_start ? after_blanks(at_) : at_;
    const char* from = begin;
    if (*begin == quote_ && dialect_.quote != 0) {
      bool has_escapes = false;
      const char* const close = closing_quote(begin + 1, has_escapes);
      field = field_of(begin + 1, close, true, has_escapes);
      if (close == last_) {
        fault = QuoteFault::unclosed;
        return last_;
      }
      from = after_blanks(close + 1);
      if (ends_line(*from) || is_separator(from)) return next_stop(from);
      fault = QuoteFault::stray;  // and the field is taken as it stands, as Spark does
    }
    const char* const stop = next_stop(from);
    const char* end = stop;
    while (dialect_.trims_end && end > begin && is_blank(end[-1])) --end;
    field = field_of(begin, end);
    return stop;
  }

  const CsvDialect& dialect_;
  const char* const first_;
  const char* const last_;
  const char* at_;
  const std::size_t separator_size_;
  const char quote_;
  const bool is_plain_;
  ByteSearch stops_;
};

}  // namespace

CsvDialect::CsvDialect(const SourceOptions& options)
    : separator(separator_of(options)),
      quote(character_option(options, "quote", '"')),
      escape(character_option(options, "escape", quote)),
      comment(character_option(options, "comment", 0)),
      trims_start(options.flag("ignoreLeadingWhiteSpace")),
      trims_end(options.flag("ignoreTrailingWhiteSpace")),
      null_text(options.text("nullValue")),
      empty_text(options.text("emptyValue")) {
  if (quote != 0 && separator.contains(quote)) fail_option("sep", separator, "other than the quote");
}

std::size_t CsvTokenizer::tokenize(std::string_view text, std::size_t from, std::size_t limit, bool is_last,
                                   std::size_t most) {
  text_ = text.data();
  records_.clear();
  if (from >= limit) return from;
  Cursor cursor(dialect_, text, from);
  CsvField* fields = fields_.data();
  std::size_t room = fields_.size();
  std::uint32_t count = 0;
  for (std::size_t found = 0; cursor.place() < limit && found < most;) {
    const std::uint32_t begin = cursor.place();
    const std::uint32_t first_field = count;
    QuoteFault fault = QuoteFault::none;
    for (bool goes_on = !cursor.skip_line(); goes_on; ++count) {
      if (count == room) [[unlikely]] {
        if (count - first_field > kMostFields)
          fail("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION", "A CSV record has over a million fields.");
        room = std::max<std::size_t>(2 * room, 64);
        fields_.resize(room);
        fields = fields_.data();
      }
      goes_on = cursor.read_field(fields[count], fault);
    }
    if (cursor.place() > text.size() && !is_last) return begin;
    if (count == first_field) continue;
    records_.emplace_back() = {begin, cursor.place() - 1, first_field, count - first_field, fault};
    ++found;
  }
  return std::min<std::size_t>(cursor.place(), text.size());
}

void CsvTokenizer::tokenize_one(std::string_view text) {
  copy_.assign(text).append(TextStream::kPadding, '\n');
  tokenize({copy_.data(), text.size()}, 0, text.size(), true, 1);
}

std::vector<std::string> CsvTokenizer::names(const CsvRecord& record) const {
  Vector owner;
  TextHeap heap(owner);
  std::vector<std::string> texts;
  for (const CsvField& field : std::span(fields_).subspan(record.first_field, record.fields)) {
    const std::string_view text(text_ + field.begin, field.size);
    texts.emplace_back(field.has_escapes ? unescape(text, heap) : text);
  }
  return texts;
}

std::string_view CsvTokenizer::unescape(std::string_view text, TextHeap& heap) const {
  char* const first = heap.claim(text.size());
  char* out = first;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool escapes = i + 1 < text.size() && (text[i] == dialect_.quote || text[i] == dialect_.escape) &&
                         (text[i + 1] == dialect_.quote || text[i + 1] == text[i]);
    if (escapes) ++i;
    *out++ = text[i];
  }
  return {first, out};
}

std::string_view CsvTokenizer::heap_copy(std::string_view text, TextHeap& heap) {
  if (text.empty()) return "";
  char* const copy = heap.claim(text.size());
  return {copy, text.copy(copy, text.size())};
}

}  // namespace sluice::sql
