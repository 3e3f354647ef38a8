#include "sluice/sql/parser/lexer.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "sluice/sql/types/type.hpp"

namespace sluice::sql {
namespace {

constexpr auto kNowhere = std::string_view::npos;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
bool is_continuation(char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80; }
bool is_word_character(char c) { return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

/// The bytes of the white space character that `text` starts with, or 0. A byte order mark counts as one.
std::size_t space_length(std::string_view text) {
  if (is_ascii(text[0])) return text[0] == ' ' || (text[0] >= '\t' && text[0] <= '\r') ? 1 : 0;
  utf8proc_int32_t code = 0;
  const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  if (length <= 0) return 0;
  const utf8proc_category_t category = utf8proc_category(code);
  const bool blank = code == 0xFEFF || category == UTF8PROC_CATEGORY_ZS || category == UTF8PROC_CATEGORY_ZL;
  return blank ? static_cast<std::size_t>(length) : 0;
}

std::size_t word_length(std::string_view text) {
  std::size_t size = 0;
  while (size < text.size() &&
         (is_word_character(text[size]) || (!is_ascii(text[size]) && space_length(text.substr(size)) == 0)))
    ++size;
  return size;
}

/// With its suffix. It is 0 where the digits are only the start of a name, as in `1st`.
std::size_t number_length(std::string_view text) {
  const auto at = [text](std::size_t index) { return index < text.size() ? text[index] : '\0'; };
  const auto after_digits = [&at](std::size_t index) {
    while (is_digit(at(index))) ++index;
    return index;
  };
  const std::size_t whole = after_digits(0);
  if (whole == 0 && !(at(0) == '.' && is_digit(at(1)))) return 0;
  std::size_t size = at(whole) == '.' ? after_digits(whole + 1) : whole;
  if (at(size) == 'e' || at(size) == 'E') {
    const std::size_t exponent = size + (at(size + 1) == '+' || at(size + 1) == '-' ? 2 : 1);
    if (is_digit(at(exponent))) size = after_digits(exponent);
  }
  const std::string suffix = upper_case(text.substr(size, word_length(text.substr(size))));
  if (suffix.empty() || suffix == "D" || suffix == "F" || suffix == "BD") return size + suffix.size();
  if (size == whole && (suffix == "L" || suffix == "S" || suffix == "Y")) return size + 1;
  return at(whole) == '.' ? whole : 0;
}

std::size_t symbol_length(std::string_view text) {
  static constexpr std::array<std::string_view, 17> kLong{"/*+", "<=>", ">>>", "<=", ">=", "<>", "!=", "==", "!<",
                                                          "!>",  "<<",  ">>",  "||", "|>", "::", "->", "=>"};
  const auto* const found = std::ranges::find_if(kLong, [text](auto symbol) { return text.starts_with(symbol); });
  return found == kLong.end() ? 1 : found->size();
}

/// Bracketed comments nest. kNowhere if it is not closed.
std::size_t comment_length(std::string_view text) {
  std::size_t depth = 0;
  for (std::size_t at = 0; at + 1 < text.size(); ++at) {
    const std::string_view here = text.substr(at);
    if (here.starts_with("/*") && !here.starts_with("/*+")) {
      ++depth;
      ++at;
    } else if (here.starts_with("*/")) {
      ++at;
      if (--depth == 0) return at + 1;
    }
  }
  return kNowhere;
}

std::optional<std::int32_t> read_code(std::string_view text, std::size_t digits, int base) {
  std::uint32_t code = 0;
  if (text.size() < digits) return std::nullopt;
  const char* const end = text.data() + digits;
  if (std::from_chars(text.data(), end, code, base).ptr != end || code > 0x10FFFF) return std::nullopt;
  return static_cast<std::int32_t>(code);
}

void append_code(std::string& out, std::int32_t code) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto size = utf8proc_encode_char(utf8proc_codepoint_valid(code) ? code : '?', bytes.data());
  out.append(bytes.begin(), bytes.begin() + size);
}

/// `text` follows a backslash. Returns how much of it the escape takes.
std::size_t append_escape(std::string& out, std::string_view text) {
  const char first = text[0];
  if (const auto code = first == 'u' ? read_code(text.substr(1), 4, 16) : std::nullopt) {
    const auto low = text.substr(5).starts_with("\\u") ? read_code(text.substr(7), 4, 16) : std::nullopt;
    const bool is_pair = *code / 0x400 == 0x36 && low && *low / 0x400 == 0x37;
    append_code(out, is_pair ? 0x10000 + *code % 0x400 * 0x400 + *low % 0x400 : *code);
    return is_pair ? 11 : 5;
  }
  if (const auto code = first == 'U' ? read_code(text.substr(1), 8, 16) : std::nullopt) {
    append_code(out, *code);
    return 9;
  }
  if (const auto code = first == '0' || first == '1' ? read_code(text, 3, 8) : std::nullopt) {
    append_code(out, *code);
    return 3;
  }
  if (first == '%' || first == '_') out += '\\';  // so that LIKE sees the escape
  const std::size_t known = std::string_view("bnrtZ0").find(first);
  out += known == kNowhere ? first : "\b\n\r\t\x1A"[known];
  return 1;
}

Token quoted_token(std::string_view text) {
  const bool raw = text[0] == 'r' || text[0] == 'R';
  const char quote = text[raw ? 1 : 0];
  std::string value;
  for (std::size_t at = raw ? 2 : 1; at < text.size(); ++at) {
    const bool has_next = at + 1 < text.size();
    if (text[at] == '\\' && !raw && quote != '`' && has_next) {
      at += append_escape(value, text.substr(at + 1));
    } else if (text[at] != quote) {
      value += text[at];
    } else if (!raw && has_next && text[at + 1] == quote) {
      value += text[++at];
    } else {
      return {quote == '`' ? Token::Kind::quoted_name : Token::Kind::string, text.substr(0, at + 1), std::move(value)};
    }
  }
  return {Token::Kind::unclosed, text};
}

Token next_token(std::string_view text, bool in_hint) {
  const auto plain = [text](Token::Kind kind, std::size_t size) {
    return Token{kind, text.substr(0, size), upper_case(text.substr(0, size))};
  };
  const std::size_t quote = text.size() > 1 && (text[0] == 'r' || text[0] == 'R') ? 1 : 0;
  if (text[0] == '`' || text[quote] == '\'' || text[quote] == '"') return quoted_token(text);
  if (const std::size_t size = number_length(text); size > 0) return plain(Token::Kind::number, size);
  if (const std::size_t size = word_length(text); size > 0) return plain(Token::Kind::word, size);
  return plain(Token::Kind::symbol, in_hint && text.starts_with("*/") ? 2 : symbol_length(text));
}

}  // namespace

std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens;
  bool in_hint = false;
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    if (const std::size_t space = space_length(rest); space > 0) {
      at += space;
    } else if (rest.starts_with("--")) {
      at += std::min(rest.find_first_of("\r\n"), rest.size());
    } else if (rest.starts_with("/*") && !rest.starts_with("/*+")) {
      const std::size_t size = comment_length(rest);
      if (size == kNowhere) tokens.push_back({Token::Kind::unclosed, rest, {}, at});
      at += std::min(size, rest.size());
    } else {
      Token& token = tokens.emplace_back(next_token(rest, in_hint));
      token.offset = at;
      at += token.text.size();
      in_hint = token.is("/*+") || (in_hint && !token.is("*/"));
    }
  }
  tokens.push_back({.offset = tokens.empty() ? 0 : tokens.back().offset + tokens.back().text.size()});
  return tokens;
}

Script split_script(std::string_view text) {
  Script script;
  std::size_t start = kNowhere;
  for (const Token& token : tokenize(text)) {
    if (token.is(";")) {
      if (start != kNowhere) script.statements.push_back(text.substr(start, token.offset - start));
      start = kNowhere;
    } else if (start == kNowhere && token.kind != Token::Kind::end) {
      start = token.offset;
    }
  }
  if (start != kNowhere) script.rest = text.substr(start);
  return script;
}

std::string point_at(std::string_view text, std::size_t offset, std::size_t first_line) {
  constexpr std::size_t kReach = 70;
  const auto characters = [](std::string_view part) {
    return part.size() - static_cast<std::size_t>(std::ranges::count_if(part, is_continuation));
  };
  offset = std::min(offset, text.size());
  const std::string_view before = text.substr(0, offset);
  const std::size_t line_start = before.rfind('\n') + 1;
  const std::size_t line_end = std::min(text.find_first_of("\r\n", offset), text.size());
  std::size_t from = offset - std::min(offset - line_start, kReach);
  std::size_t to = std::min(line_end, offset + kReach);
  while (from < offset && is_continuation(text[from])) ++from;
  while (to < line_end && is_continuation(text[to])) ++to;

  std::string shown(text.substr(from, to - from));
  std::ranges::replace_if(shown, [](char c) { return is_ascii(c) && c < ' '; }, ' ');
  const std::string_view cut = from > line_start ? "..." : "";
  return fmt::format("line {}, position {}:\n{}{}{}\n{:>{}}",
                     first_line + static_cast<std::size_t>(std::ranges::count(before, '\n')),
                     characters(before.substr(line_start)) + 1, cut, shown, to < line_end ? "..." : "", '^',
                     cut.size() + characters(before.substr(from)) + 1);
}

std::string quote_name(std::string_view name) {
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + '`';
}

}  // namespace sluice::sql
