#include "sluice/graph/edge_parser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <cctype>
#include <charconv>
#include <cmath>

namespace sluice::graph {
namespace {

using Fields = EdgeParser::Fields;

constexpr unsigned kMostHeadings = 10;
constexpr std::size_t kNoColumn = std::string_view::npos;

constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }
constexpr bool is_mark(char c) { return c == ',' || c == ';' || c == '|'; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool starts_comment(char c) { return c == '#' || c == '%'; }

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view unquoted(std::string_view field) {
  const bool quoted = field.size() >= 2 && field.front() == '"' && field.back() == '"';
  return quoted ? trimmed(field.substr(1, field.size() - 2)) : field;
}

/// Of the field that begins `text`. If that is quoted, the separators inside the quotes are part of it.
template <class IsSeparator>
std::size_t field_size(std::string_view text, IsSeparator is_separator) {
  bool in_quotes = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"' && text.front() == '"') in_quotes = !in_quotes;
    if (!in_quotes && is_separator(text[i])) return i;
  }
  return text.size();
}

/// What follows the first field parts all the others too, so "7<TAB>1,024" is not taken for three numbers.
char separator_of_edge(std::string_view line) {
  line = trimmed(line);
  const std::string_view rest =
      trimmed(line.substr(field_size(line, [](char c) { return is_blank(c) || is_mark(c); })));
  return !rest.empty() && is_mark(rest.front()) ? rest.front() : ' ';
}

/// A name may hold spaces, so they part a header only if nothing else does.
char separator_of_heading(std::string_view line) {
  const char commonest =
      std::ranges::max({',', ';', '|', '\t'}, {}, [line](char c) { return std::ranges::count(line, c); });
  return trimmed(line).contains(commonest) ? commonest : ' ';
}

/// The separator ' ' stands for any run of spaces, and for each tab: two tabs in a row have an empty cell between them.
/// Empty fields at the end are left out.
Fields split(std::string_view line, char separator) {
  const auto skip_spaces = [&line] { line.remove_prefix(std::min(line.find_first_not_of(' '), line.size())); };
  const auto is_separator = [separator](char c) { return separator == ' ' ? is_blank(c) : c == separator; };
  Fields fields;
  for (skip_spaces(); !line.empty(); skip_spaces()) {
    const std::size_t size = field_size(line, is_separator);
    fields.push_back(unquoted(trimmed(line.substr(0, size))));
    line.remove_prefix(size);
    skip_spaces();
    if (!line.empty() && is_separator(line.front())) line.remove_prefix(1);
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
  return fields;
}

/// Taking one of these for a comment would drop its edge without a word.
bool starts_with_spreadsheet_error(std::string_view text) {
  constexpr std::array kErrors{"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"};
  return std::ranges::any_of(kErrors, [text](const char* error) { return text.starts_with(error); });
}

std::string_view without_comment(std::string_view line) {
  for (std::size_t i = 0; i < line.size(); ++i)
    if (starts_comment(line[i]) && (i == 0 || is_blank(line[i - 1])) && !starts_with_spreadsheet_error(line.substr(i)))
      return line.substr(0, i);
  return line;
}

bool looks_like_number(std::string_view field) {
  if (field.starts_with('-') || field.starts_with('+')) field.remove_prefix(1);
  return !field.empty() && is_digit(field.front());
}

/// A title may hold numbers, as "Table 1: votes" does. A line that begins with one, or is a word and a number, is more
/// likely a damaged edge.
bool is_heading(const Fields& fields) {
  const std::string_view first = *std::ranges::find_if_not(fields, &std::string_view::empty);
  if (looks_like_number(first) || starts_with_spreadsheet_error(first)) return false;
  return fields.size() == 1 || !std::all_of(fields.begin() + 1, fields.end(), looks_like_number);
}

/// "Source ID", "source_node" and "SourceNodeId" are all "source".
std::string plain_name(std::string_view field) {
  std::string name;
  for (const char c : field)
    if (const auto byte = static_cast<unsigned char>(c); std::isalnum(byte) != 0)
      name += static_cast<char>(std::tolower(byte));
  for (const std::string_view suffix : {"id", "node", "vertex"})
    if (name.ends_with(suffix)) name.resize(name.size() - suffix.size());
  return name;
}

std::size_t column_named(const Fields& fields, std::initializer_list<std::string_view> names) {
  for (std::size_t column = 0; column < fields.size(); ++column)
    if (std::ranges::count(names, plain_name(fields[column])) > 0) return column;
  return kNoColumn;
}

/// For a message: short, and with nothing that a terminal would act on.
std::string shown(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  std::string result(text.substr(0, kLongest));
  std::ranges::replace_if(result, [](unsigned char c) { return std::iscntrl(c) != 0 && c != '\t'; }, '?');
  return fmt::format("'{}{}'", result, text.size() > kLongest ? "..." : "");
}

template <class Number>
std::errc read_whole(std::string_view field, Number& number) {
  if (field.starts_with('+') && !field.starts_with("+-")) field.remove_prefix(1);
  const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), number);
  return end == field.data() + field.size() ? error : std::errc::invalid_argument;
}

double to_weight(std::string_view field) {
  double weight = 0;
  if (read_whole(field, weight) == std::errc()) return weight;
  throw BadLine(fmt::format("the weight {} is not a number like 2 or 0.5", shown(field)));
}

/// An id that has been through floating point: 30.0 from pandas, 3.000e+01 from NumPy, 1e+05 from R.
VertexId to_id_from_float(std::string_view field) {
  constexpr double kExactBelow = 0x1p53;
  constexpr double kNeverRoundedBelow = 1e8;
  constexpr std::size_t kThousandsGroup = 3;
  if (!looks_like_number(field))
    throw BadLine(fmt::format("the vertex id {} is not a whole number; a comment begins with '# '", shown(field)));
  double value = 0;
  const bool may_be_thousands = field.size() > kThousandsGroup && field[field.size() - kThousandsGroup - 1] == '.' &&
                                field.find_first_of("eE") == std::string_view::npos;
  if (read_whole(field, value) != std::errc() || value != std::trunc(value) || may_be_thousands)
    throw BadLine(fmt::format("the vertex id {} is not a whole number like 1024", shown(field)));
  const auto digits = static_cast<double>(std::ranges::count_if(field.substr(0, field.find_first_of("eE")), is_digit));
  if (std::abs(value) >= std::clamp(std::pow(10, digits), kNeverRoundedBelow, kExactBelow))
    throw BadLine(fmt::format("the vertex id {} may have been rounded; save ids as integers", shown(field)));
  return static_cast<VertexId>(value);
}

/// Reads up to 18 digits, which cannot overflow. Null if there are none.
const char* read_digits(const char* at, const char* end, VertexId& id) {
  const char* const start = at;
  end = at + std::min<std::ptrdiff_t>(end - at, std::numeric_limits<VertexId>::digits10);
  for (; at != end && is_digit(*at); ++at) id = 10 * id + (*at - '0');
  return at == start ? nullptr : at;
}

}  // namespace

std::optional<Edge<double>> EdgeParser::parse(std::string_view line) {
  // Nearly every line is two short ids and one separator.
  if (plain_) {
    Edge<double> edge;
    const char* const end = line.data() + line.size();
    const char* const gap = read_digits(line.data(), end, edge.source);
    if (gap != nullptr && gap != end && (is_blank(*gap) || is_mark(*gap))) {
      const char* const rest = read_digits(gap + 1, end, edge.target);
      if (rest == end || (rest != nullptr && *rest == *gap)) return edge;
    }
  }
  return parse_in_full(line);
}

std::optional<Edge<double>> EdgeParser::parse_in_full(std::string_view line) {
  if (!in_body_ && line.starts_with("%%MatrixMarket")) read_banner(line);
  line = without_comment(line);
  const bool like_header = separator_ != ' ' && line.contains(separator_);
  const Fields fields = split(line, like_header ? separator_ : separator_of_edge(line));
  if (fields.empty()) return std::nullopt;
  if (!in_body_) {
    if (std::exchange(size_line_is_due_, false)) return std::nullopt;
    if (!has_id_where_named(fields) && is_heading(fields) && ++headings_ <= kMostHeadings) {
      read_heading(line);
      return std::nullopt;
    }
    begin_body(line, fields);
  }

  const auto field = [&](std::size_t column, std::string_view name) {
    if (column < fields.size() && !fields[column].empty()) return fields[column];
    const bool maybe_padded = column < fields.size() && line.contains('\t');
    throw BadLine(fmt::format("{} has no {}{}", shown(line), name,
                              maybe_padded ? "; each tab begins a cell, so line columns up with spaces" : ""));
  };
  return Edge<double>{to_id(field(columns_[0], "source")), to_id(field(columns_[1], "target")),
                      weighted_ ? to_weight(field(columns_[2], "weight")) : 0};
}

void EdgeParser::read_banner(std::string_view line) {
  if (!boost::icontains(line, "coordinate"))
    throw BadLine("this is a dense Matrix Market file, and an edge list is one in coordinate form");
  size_line_is_due_ = true;
  if (boost::icontains(line, "symmetric") || boost::icontains(line, "hermitian"))
    symmetry_ = boost::icontains(line, "skew") ? Symmetry::skew : Symmetry::symmetric;
}

bool EdgeParser::has_id_where_named(const Fields& fields) const {
  const auto has_id = [&](std::size_t column) { return column < fields.size() && looks_like_number(fields[column]); };
  return named_columns_ && (has_id(columns_[0]) || has_id(columns_[1]));
}

void EdgeParser::read_heading(std::string_view line) {
  const char separator = separator_of_heading(line);
  const Fields fields = split(line, separator);
  const std::size_t source = column_named(fields, {"source", "src", "from", "node1"});
  const std::size_t target = column_named(fields, {"target", "dst", "dest", "destination", "to", "node2"});
  const std::size_t weight = column_named(fields, {"weight", "length", "distance", "cost"});
  // "Links from pages to pages" is a title, and has the words of a header, though not side by side.
  const bool is_prose = fields.size() > 3 && separator == ' ' && source + 1 != target && target + 1 != source;
  const bool has_names = source != kNoColumn && target != kNoColumn && !is_prose;
  if (fields.empty() || (named_columns_ && !has_names)) return;  // such as a row of units below the header
  named_columns_ = has_names;
  const std::size_t first = fields[0].empty() ? 1 : 0;  // pandas and R write row numbers under an empty name
  columns_ = {first, first + 1, first + 2};
  if (named_columns_) columns_ = {source, target, std::max(source, target) + 1};
  if (weight != kNoColumn && !is_prose && weight != columns_[0] && weight != columns_[1]) columns_[2] = weight;
  separator_ = named_columns_ || first > 0 ? separator : ' ';
  last_heading_ = line;
  heading_fields_ = fields.size();
}

void EdgeParser::begin_body(std::string_view line, const Fields& fields) {
  // R's write.table begins each row with its name, in quotes, and has no heading for that column.
  const bool has_row_names =
      last_heading_.starts_with('"') && line.starts_with('"') && fields.size() == heading_fields_ + 1;
  for (std::size_t& column : columns_) column += has_row_names ? 1 : 0;
  in_body_ = true;
  plain_ = !weighted_ && columns_[0] == 0 && columns_[1] == 1;
}

VertexId EdgeParser::to_id(std::string_view field) const {
  VertexId id = 0;
  const std::errc error = read_whole(field, id);
  if (error == std::errc()) return id;
  if (error != std::errc::result_out_of_range) return to_id_from_float(field);
  std::uint64_t large = 0;
  if (read_whole(field, large) != std::errc())
    throw BadLine(fmt::format("the vertex id {} does not fit in 64 bits", shown(field)));
  if (large_ids_ == LargeIds::refuse)
    throw BadLine(fmt::format("the vertex id {} is 2^63 or more; ask for unsigned ids", shown(field)));
  return static_cast<VertexId>(large);
}

void EdgeParser::finish() const {
  if (!in_body_ && headings_ > 0 && !named_columns_)
    throw BadLine(
        fmt::format("there is text, such as {}, but no edge; vertex ids are whole numbers", shown(last_heading_)));
}

}  // namespace sluice::graph
