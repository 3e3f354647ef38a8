#include "sluice/ml/text_fields.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <charconv>
#include <cmath>

namespace sluice::ml {
namespace {

bool is_blank(char c) { return c == ' ' || c == '\t'; }

template <class Number>
std::optional<Number> parse_all(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

/// Where the field that starts at `at` ends. A doubled quote leaves the quotes and enters them again.
std::size_t field_end(std::string_view line, std::size_t at, Delimiter delimiter) {
  while (at < line.size() && line[at] == '"') at = std::min(line.find('"', at + 1), line.size() - 1) + 1;
  if (delimiter == Delimiter::colons) return std::min(line.find("::", at), line.size());
  const auto mark = static_cast<char>(delimiter);
  const char other_mark = delimiter == Delimiter::blanks ? '\t' : mark;
  while (at < line.size() && line[at] != mark && line[at] != other_mark) ++at;
  return at;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

void split_fields(std::string_view line, Delimiter delimiter, std::vector<std::string_view>& fields) {
  fields.clear();
  const auto is_padding = [delimiter](char c) { return c == ' ' || (c == '\t' && delimiter != Delimiter::tab); };
  for (std::size_t at = 0; at < line.size();) {
    while (at < line.size() && is_padding(line[at])) ++at;
    const std::size_t end = field_end(line, at, delimiter);
    std::string_view field = trimmed(line.substr(at, end - at));
    if (field.size() >= 2 && field.front() == '"' && field.back() == '"')
      field = trimmed(field.substr(1, field.size() - 2));
    fields.push_back(field);
    at = end + (delimiter == Delimiter::colons ? 2 : 1);
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
}

std::optional<double> parse_number(std::string_view text, bool decimal_comma) {
  if (decimal_comma && text.contains('.')) return std::nullopt;
  if (const auto plain = parse_all<double>(text)) return plain;
  std::string respelled(text);
  if (decimal_comma) std::ranges::replace(respelled, ',', '.');
  // Only after a fraction, as "3D" and "1d2" may well be names.
  if (const std::size_t mark = respelled.find_first_of("Dd", respelled.find('.')); mark != std::string::npos)
    respelled[mark] = 'e';
  return parse_all<double>(respelled);
}

std::optional<double> parse_cell(std::string_view text, bool decimal_comma) {
  if (const auto number = parse_number(text, decimal_comma)) return number;
  if (boost::iequals(text, "true")) return 1;
  return boost::iequals(text, "false") ? std::optional(0.0) : std::nullopt;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  if (const auto exact = parse_all<std::int64_t>(text)) return exact;
  // An exponent is refused: "1.23457E+11" is what a spreadsheet leaves of many different ids.
  const std::size_t point = text.find('.');
  if (point == std::string_view::npos || text.find_first_not_of('0', point + 1) != std::string_view::npos)
    return std::nullopt;
  return parse_all<std::int64_t>(text.substr(0, point));
}

void refuse_number(std::string_view text, std::string_view what) {
  if (text.empty()) throw BadLine(fmt::format("{} is empty; fill in missing values, or drop their rows", what));
  const std::optional<double> number = parse_number(text);
  const char* cause = "is not a number";
  if (number && !std::isfinite(*number))
    cause = "is not a finite number; fill in missing values, or drop their rows";
  else if (number)
    cause = "has a point, though the decimal mark was given as a comma";
  else if (parse_number(text, true))
    cause = "has a comma; pass --decimal-comma if that is the decimal mark, or else remove it";
  throw BadLine(fmt::format("{}, {}, {}", what, excerpt(text), cause));
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 40;
  std::string shown(text.substr(0, kLongest));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' '; }, '?');
  return fmt::format("'{}{}'", shown, text.size() > kLongest ? "..." : "");
}

}  // namespace sluice::ml
