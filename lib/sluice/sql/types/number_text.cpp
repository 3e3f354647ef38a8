#include "sluice/sql/types/number_text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "sluice/sql/types/type.hpp"

namespace sluice::sql {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

template <class Real>
std::optional<Real> parse_magnitude(std::string_view text) {
  const bool hex = text.size() > 2 && text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
  if (hex && (text.find_first_of("pP") == std::string_view::npos || text[2] == '-')) return std::nullopt;
  if (const char last = text.back(); last == 'd' || last == 'D' || last == 'f' || last == 'F') text.remove_suffix(1);
  const char* const end = text.data() + text.size();
  Real value = 0;
  const auto [stop, error] = hex ? std::from_chars(text.data() + 2, end, value, std::chars_format::hex)
                                 : std::from_chars(text.data(), end, value);
  if (stop != end || error == std::errc::invalid_argument) return std::nullopt;
  if (error == std::errc()) return value;
  // from_chars does not say which end of the range was passed.
  return std::strtod(std::string(text).c_str(), nullptr) > 1 ? std::numeric_limits<Real>::infinity() : 0;
}

template <class Real>
std::optional<Real> parse_real(std::string_view text) {
  text = trim_blanks(text);
  const bool negative = text.starts_with('-');
  const bool has_sign = negative || text.starts_with('+');
  text.remove_prefix(has_sign ? 1 : 0);
  if (text.empty()) return std::nullopt;
  std::optional<Real> magnitude;
  if (is_digit(text[0]) || text[0] == '.')
    magnitude = parse_magnitude<Real>(text);
  else if (same_name(text, "inf") || same_name(text, "infinity"))
    magnitude = std::numeric_limits<Real>::infinity();
  else if (has_sign ? text == "NaN" : same_name(text, "nan"))
    return std::numeric_limits<Real>::quiet_NaN();
  return magnitude && negative ? -*magnitude : magnitude;
}

template <class Real>
std::string real_text(Real value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  std::array<char, 32> buffer{};
  const auto write = [&](auto... precision) {
    const char* const end =
        std::to_chars(buffer.begin(), buffer.end(), std::abs(value), std::chars_format::scientific, precision...).ptr;
    return std::string_view(buffer.data(), end);
  };
  std::string_view scientific = write();
  // Java shows at least two digits, and the nearest ones: 4.9E-324.
  if (scientific[1] != '.') scientific = write(1);
  const std::size_t e = scientific.find('e');
  const auto exponent = parse_integer(scientific.substr(e + 1)).value_or(0);
  std::string text = std::signbit(value) ? "-" : "";
  if (exponent < -3 || exponent >= 7) return text.append(scientific.substr(0, e)) + 'E' + std::to_string(exponent);

  std::string digits = std::string(1, scientific[0]).append(scientific.substr(2, e - 2));
  if (digits.back() == '0') digits.pop_back();
  if (exponent < 0) return text.append("0.").append(static_cast<std::size_t>(-exponent - 1), '0') + digits;
  const auto whole = static_cast<std::size_t>(exponent + 1);
  digits.resize(std::max(digits.size(), whole + 1), '0');
  return text + digits.insert(whole, 1, '.');
}

}  // namespace

std::string_view trim_blanks(std::string_view text) {
  const auto is_blank = [](char c) { return static_cast<unsigned char>(c) <= ' ' || c == '\x7f'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  text = trim_blanks(text);
  if (text.size() > 1 && text[0] == '+' && is_digit(text[1])) text.remove_prefix(1);
  const char* const end = text.data() + text.size();
  std::int64_t value = 0;
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (stop != end || error != std::errc()) return std::nullopt;
  return value;
}

std::optional<double> parse_double(std::string_view text) { return parse_real<double>(text); }
std::optional<float> parse_float(std::string_view text) { return parse_real<float>(text); }

std::optional<bool> parse_boolean(std::string_view text) {
  text = trim_blanks(text);
  for (const std::string_view word : {"true", "t", "yes", "y", "1"})
    if (same_name(text, word)) return true;
  for (const std::string_view word : {"false", "f", "no", "n", "0"})
    if (same_name(text, word)) return false;
  return std::nullopt;
}

std::string double_text(double value) { return real_text(value); }
std::string float_text(float value) { return real_text(value); }

}  // namespace sluice::sql
