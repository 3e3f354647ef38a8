#include "sluice/graph/edge_parser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cctype>
#include <charconv>
#include <cmath>

namespace sluice::graph {
namespace {

using Fields = boost::container::small_vector<std::string_view, 8>;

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

/// What follows the first field parts all the others too, so "7<TAB>1,024" is not taken for three numbers.
Fields split(std::string_view line) {
  line = trimmed(line);
  const auto after_first = std::ranges::find_if(line, [](char c) { return is_blank(c) || is_mark(c); });
  const auto next = std::find_if_not(after_first, line.end(), is_blank);
  const char mark = next != line.end() && is_mark(*next) ? *next : ' ';
  Fields fields;
  while (!line.empty()) {
    const auto end = std::ranges::find_if(line, [mark](char c) { return mark == ' ' ? is_blank(c) : c == mark; });
    const auto size = static_cast<std::size_t>(end - line.begin());
    fields.push_back(unquoted(trimmed(line.substr(0, size))));
    line = trimmed(line.substr(std::min(size + 1, line.size())));
  }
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
  if (looks_like_number(fields[0]) || starts_with_spreadsheet_error(fields[0])) return false;
  return fields.size() == 1 || !std::all_of(fields.begin() + 1, fields.end(), looks_like_number);
}

std::size_t column_named(const Fields& fields, std::initializer_list<std::string_view> names) {
  const auto same_letter = [](unsigned char a, unsigned char b) { return std::tolower(a) == b; };
  for (std::size_t column = 0; column < fields.size(); ++column)
    for (const std::string_view name : names)
      if (std::ranges::equal(fields[column], name, same_letter)) return column;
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
  if (!in_body_ && line.starts_with("%%MatrixMarket")) size_line_is_due_ = true;
  line = without_comment(line);
  const Fields fields = split(line);
  if (std::ranges::all_of(fields, &std::string_view::empty)) return std::nullopt;
  if (!in_body_) {
    if (std::exchange(size_line_is_due_, false)) return std::nullopt;
    if (is_heading(fields) && ++headings_ <= kMostHeadings) {
      read_heading(line);
      return std::nullopt;
    }
    in_body_ = true;
    plain_ = !weighted_ && columns_[0] == 0 && columns_[1] == 1;
  }

  const auto field = [&](std::size_t column, std::string_view name) {
    if (column >= fields.size() || fields[column].empty())
      throw BadLine(fmt::format("{} has no {}", shown(line), name));
    return fields[column];
  };
  return Edge<double>{to_id(field(columns_[0], "source")), to_id(field(columns_[1], "target")),
                      weighted_ ? to_weight(field(columns_[2], "weight")) : 0};
}

void EdgeParser::read_heading(std::string_view line) {
  Fields fields = split(line);
  if (line.starts_with('\t')) fields.insert(fields.begin(), std::string_view());
  const std::size_t source = column_named(fields, {"source", "src", "from", "fromnodeid"});
  const std::size_t target = column_named(fields, {"target", "dst", "dest", "destination", "to", "tonodeid"});
  const std::size_t weight = column_named(fields, {"weight", "length", "distance", "cost"});
  // "Links from pages to pages" is a title, and has the words of a header.
  const bool is_prose = fields.size() > 3 && line.find_first_of(",;|\t") == std::string_view::npos;
  named_columns_ = source != kNoColumn && target != kNoColumn && !is_prose;
  const std::size_t first = fields[0].empty() ? 1 : 0;  // pandas and R write row numbers under an empty name
  columns_ = {first, first + 1, first + 2};
  if (named_columns_) columns_ = {source, target, std::max(source, target) + 1};
  if (weight != kNoColumn && !is_prose && weight != columns_[0] && weight != columns_[1]) columns_[2] = weight;
  last_heading_ = line;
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
