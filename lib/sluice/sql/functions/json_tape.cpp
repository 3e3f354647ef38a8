#include "sluice/sql/functions/json_tape.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>

#include "sluice/sql/types/number_text.hpp"

namespace sluice::sql {
namespace {

constexpr unsigned kMostDepth = 1000;
constexpr std::string_view kEscapes = "\"\\bfnrt/'";
constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t/'";
constexpr std::size_t kWrittenEscapes = 7;

/// Of text that starts with \uXXXX.
std::optional<std::int32_t> code_unit(std::string_view text) {
  std::uint16_t unit = 0;
  if (text.size() < 6 || !text.starts_with("\\u") ||
      std::from_chars(&text[2], text.data() + 6, unit, 16).ptr != text.data() + 6)
    return std::nullopt;
  return unit;
}

/// Reads the escape at the start of `text`. Half a surrogate pair is a question mark.
void unescape(std::string_view& text, std::string& out) {
  const std::optional<std::int32_t> unit = code_unit(text);
  if (!unit) {
    out += kEscaped[kEscapes.find(text[1])];
    return text.remove_prefix(2);
  }
  text.remove_prefix(6);
  std::int32_t point = *unit;
  if (const std::int32_t low = code_unit(text).value_or(0); point / 0x400 == 0x36 && low / 0x400 == 0x37) {
    point = 0x10000 + point % 0x400 * 0x400 + low % 0x400;
    text.remove_prefix(6);
  }
  std::array<utf8proc_uint8_t, 4> bytes{};
  out.append(bytes.data(),
             bytes.data() + utf8proc_encode_char(utf8proc_codepoint_valid(point) ? point : '?', bytes.data()));
}

void write_string(std::string_view text, std::string& out) {
  out += '"';
  for (const char c : text) {
    if (c != '"' && c != '\\' && static_cast<unsigned char>(c) >= ' ')
      out += c;
    else if (const std::size_t escape = kEscaped.find(c); escape < kWrittenEscapes)
      out += {'\\', kEscapes[escape]};
    else
      out += fmt::format("\\u{:04X}", static_cast<int>(c));
  }
  out += '"';
}

}  // namespace

bool JsonTape::parse(std::string_view text) {
  rest_ = text;
  tokens_.clear();
  return read_value(0);
}

char JsonTape::peek() {
  while (!rest_.empty() && (rest_[0] == ' ' || rest_[0] == '\n' || rest_[0] == '\t' || rest_[0] == '\r'))
    rest_.remove_prefix(1);
  return rest_.empty() ? '\0' : rest_[0];
}

bool JsonTape::skip(char wanted) {
  if (peek() != wanted) return false;
  rest_.remove_prefix(1);
  return true;
}

void JsonTape::add_token(Kind kind, std::size_t length) {
  tokens_.push_back({kind, static_cast<Node>(tokens_.size() + 1), rest_.substr(0, length)});
  rest_.remove_prefix(length);
}

bool JsonTape::read_value(unsigned depth) {
  const char first = peek();
  if (first != '[' && first != '{') return first == '"' || first == '\'' ? read_string() : read_scalar();
  const std::size_t node = tokens_.size();
  add_token(first == '[' ? Kind::array : Kind::object, 1);
  if (depth == kMostDepth || !read_children(first == '[' ? ']' : '}', depth + 1)) return false;
  tokens_[node].after = static_cast<Node>(tokens_.size());
  return true;
}

bool JsonTape::read_children(char close, unsigned depth) {
  if (skip(close)) return true;
  while ((close == ']' || (read_string() && skip(':'))) && read_value(depth))
    if (!skip(',')) return skip(close);
  return false;
}

bool JsonTape::read_string() {
  const char quote = peek();
  if (!skip('"') && !skip('\'')) return false;
  for (std::size_t at = 0; at < rest_.size(); ++at) {
    if (rest_[at] == quote) {
      add_token(Kind::string, at);
      return skip(quote);
    }
    if (rest_[at] != '\\') continue;
    ++at;
    if (at == rest_.size() || (!kEscapes.contains(rest_[at]) && !code_unit(rest_.substr(at - 1)))) return false;
  }
  return false;
}

bool JsonTape::read_scalar() {
  for (const std::string_view word : {"null", "true", "false"}) {
    if (!rest_.starts_with(word)) continue;
    add_token(word == "null" ? Kind::null : Kind::word, word.size());
    return rest_.empty() || std::isalnum(static_cast<unsigned char>(rest_[0])) == 0;
  }
  std::size_t at = 0;
  const auto takes = [&](std::string_view any) {
    const bool found = at < rest_.size() && any.contains(rest_[at]);
    at += found ? 1 : 0;
    return found;
  };
  const auto takes_digits = [&] {
    const std::size_t start = at;
    while (at < rest_.size() && rest_[at] >= '0' && rest_[at] <= '9') ++at;
    return at > start;
  };
  takes("-");
  if (takes("0") == takes_digits()) return false;
  const std::size_t whole = at;
  if (takes(".") && !takes_digits()) return false;
  if (takes("eE")) {
    takes("+-");
    if (!takes_digits()) return false;
  }
  add_token(at == whole ? Kind::word : Kind::real, at);
  return tokens_.size() > 1 || rest_.empty() || std::isspace(static_cast<unsigned char>(rest_[0])) != 0;
}

std::string_view JsonTape::text(Node node) {
  std::string_view rest = tokens_[node].text;
  if (!rest.contains('\\')) return rest;
  unescaped_.clear();
  for (std::size_t at = rest.find('\\'); at != std::string_view::npos; at = rest.find('\\')) {
    unescaped_ += rest.substr(0, at);
    rest.remove_prefix(at);
    unescape(rest, unescaped_);
  }
  return unescaped_ += rest;
}

void JsonTape::write(Node node, std::string& out) {
  const Token& token = tokens_[node];
  if (token.kind == Kind::string) return write_string(text(node), out);
  if (token.kind == Kind::real) {
    const double real = parse_double(token.text).value_or(0);
    if (std::isinf(real)) return write_string(double_text(real), out);
    out += double_text(real);
    return;
  }
  out += token.text == "-0" ? "0" : token.text;
  if (token.kind != Kind::array && token.kind != Kind::object) return;
  std::size_t written = 0;
  for (Node child = node + 1; child < token.after; child = after(child), ++written) {
    if (written > 0) out += token.kind == Kind::object && written % 2 == 1 ? ':' : ',';
    write(child, out);
  }
  out += token.kind == Kind::array ? ']' : '}';
}

}  // namespace sluice::sql
