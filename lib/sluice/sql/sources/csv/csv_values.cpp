#include "sluice/sql/sources/csv/csv_values.hpp"

#include <algorithm>

namespace sluice::sql {
namespace {

constexpr std::array kChoices = {TypeId::int32, TypeId::int64,     TypeId::decimal, TypeId::float64,
                                 TypeId::date,  TypeId::timestamp, TypeId::boolean};
constexpr unsigned kWholeNumbers = 3;  // the first choices, each of which holds all that those before it do

Type type_of_choice(std::size_t choice) {
  return kChoices[choice] == TypeId::decimal ? Type::decimal(kMostDigits, 0) : Type(kChoices[choice]);
}

}  // namespace

void CsvTypeGuess::add(std::span<const std::string_view> texts, const ValueParser& parser) {
  const auto first = std::ranges::find_if(texts, [](std::string_view text) { return text.data() != nullptr; });
  if (first == texts.end()) return;
  for (const std::string_view text : texts) digits_ = std::max(digits_, text.size() - (text.starts_with('-') ? 1 : 0));
  digits_ = std::max<std::size_t>(digits_, 1);
  std::vector<std::uint32_t> bad;
  for (std::size_t choice = 0; choice < kChoices.size(); ++choice) {
    if ((ruled_out_ >> choice & 1U) != 0) continue;
    const Type type = type_of_choice(choice);
    bad.clear();
    if (!parser.parse(*first, type) || (parser.parse(texts, type, bad) && !bad.empty()))
      ruled_out_ |= 1U << choice;
    else if (choice < kWholeNumbers)
      choice = kWholeNumbers - 1;
  }
}

Type CsvTypeGuess::type(bool prefers_date) const {
  if (digits_ == 0) return TypeId::string;
  for (std::size_t choice = 0; choice < kChoices.size(); ++choice) {
    if ((ruled_out_ >> choice & 1U) != 0 || (kChoices[choice] == TypeId::date && !prefers_date)) continue;
    if (kChoices[choice] != TypeId::decimal) return kChoices[choice];
    return Type::decimal(std::min(static_cast<int>(digits_), kMostDigits), 0);
  }
  return TypeId::string;
}

std::span<const std::string_view> CsvColumns::texts(Selection records, std::size_t column) {
  unescaped_.heaps.clear();
  TextHeap heap(unescaped_);
  texts_.resize(records.size());
  const CsvRecord* const all = tokens_.records().data();
  std::string_view* out = texts_.data();
  for (const std::uint32_t record : records) *out++ = tokens_.value(all[record], column, heap);
  return texts_;
}

NewVector CsvColumns::convert(Selection records, std::size_t column, const Type& type) {
  bad_.clear();
  if (type.physical() != Physical::text) return parser_.parse(texts(records, column), type, bad_);
  NewVector vector = make_vector(type, records.size());
  TextHeap heap(*vector);
  const CsvRecord* const all = tokens_.records().data();
  Text* const out = vector->values<Text>();
  for (std::size_t row = 0; row < records.size(); ++row) {
    const std::string_view text = tokens_.value(all[records[row]], column, heap);
    out[row] = Text(text);
    if (text.data() == nullptr) vector->set_null(row);
  }
  return vector;
}

CsvFormatter::CsvFormatter(const SourceOptions& options, const Environment& environment, bool for_file)
    : dialect_(options),
      values_(options, environment, for_file),
      for_file_(for_file),
      quotes_all_(options.flag("quoteAll")),
      escapes_formulas_(options.flag("escapeFormulas")),
      empty_text_(options.text("emptyValue", dialect_.quote == 0 ? "" : std::string(2, dialect_.quote))) {
  dialect_.trims_start = options.flag("ignoreLeadingWhiteSpace", !for_file);
  dialect_.trims_end = options.flag("ignoreTrailingWhiteSpace", !for_file);
  for (const char c : dialect_.separator + "\r\n" + dialect_.quote)
    needs_quotes_[static_cast<unsigned char>(c)] = c != 0;
}

void CsvFormatter::add_field(std::string& out, std::string_view text, bool is_text) const {
  const auto is_blank = [](char c) { return static_cast<unsigned char>(c) <= ' '; };
  while (dialect_.trims_start && !text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (dialect_.trims_end && !text.empty() && is_blank(text.back())) text.remove_suffix(1);
  if (text.empty()) {
    out += empty_text_;
    return;
  }
  const bool is_formula = escapes_formulas_ && is_text && std::string_view("=+-@\t\r").contains(text[0]);
  const bool is_special = std::ranges::any_of(text, [this](unsigned char c) { return needs_quotes_[c]; });
  if (dialect_.quote == 0 && is_special) fail_option("quote", "", "set, as a value has a separator or a line break");
  // Unquoted, it might be read as a comment or a blank line.
  const bool may_vanish = (dialect_.comment != 0 && text[0] == dialect_.comment) || std::ranges::all_of(text, is_blank);
  const bool is_quoted = dialect_.quote != 0 && (quotes_all_ || is_special || may_vanish);
  if (is_quoted) out += dialect_.quote;
  if (is_formula) out += '\'';
  if (!is_quoted) {
    out += text;
    return;
  }
  const char escape = dialect_.escape == 0 ? dialect_.quote : dialect_.escape;
  for (const char c : text) {
    if (c == dialect_.quote || c == escape) out += escape;
    out += c;
  }
  out += dialect_.quote;
}

void CsvFormatter::format(std::string& out, std::span<const VectorPtr> columns, std::size_t row) {
  const std::size_t start = out.size();
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const Vector& column = *columns[i];
    if (i > 0) out += dialect_.separator;
    if (column.type.is(TypeId::null) || column.is_null(row)) {
      if (!dialect_.null_text.empty()) add_field(out, dialect_.null_text, false);
    } else if (column.type.is(TypeId::string)) {
      add_field(out, column.at<Text>(row).view(), true);
    } else {
      scratch_.clear();
      values_.format(scratch_, column, row);
      add_field(out, scratch_, false);
    }
  }
  // Readers pass over a blank line.
  if (for_file_ && out.size() == start && dialect_.quote != 0) out.append(2, dialect_.quote);
}

std::string CsvFormatter::header(const Schema& schema) const {
  std::string line;
  for (const Field& field : schema) {
    if (&field != schema.data()) line += dialect_.separator;
    add_field(line, field.name, true);
  }
  return line;
}

}  // namespace sluice::sql
