// Cuts SQL text into tokens, and a script into statements.
#pragma once
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::sql {

struct Token {
  enum class Kind : std::uint8_t {
    end,
    word,
    symbol,
    quoted_name,
    string,
    number,
    unclosed,  ///< a string, name or comment that runs to the end of the text
  };

  Kind kind = Kind::end;
  std::string_view text = {};
  /// Words, symbols and numbers in upper case. Strings and names without their quotes and escapes.
  std::string value = {};
  std::size_t offset = 0;

  [[nodiscard]] bool is(std::string_view keyword) const {
    return (kind == Kind::word || kind == Kind::symbol) && value == keyword;
  }
  [[nodiscard]] bool is_name() const { return kind == Kind::word || kind == Kind::quoted_name; }
};

/// It never fails: a character that SQL does not know is a symbol that no rule accepts. The last token is `end`.
[[nodiscard]] std::vector<Token> tokenize(std::string_view text);

struct Script {
  /// Each from its first token, without its semicolon. Empty ones are left out.
  std::vector<std::string_view> statements;
  /// What follows the last semicolon; empty if that is only white space and comments.
  std::string_view rest;
};

[[nodiscard]] Script split_script(std::string_view text);

/// "line 2, position 7:", then that line, or the part of it around `offset`, and a caret under the place.
[[nodiscard]] std::string point_at(std::string_view text, std::size_t offset, std::size_t first_line = 1);

/// In backquotes, so that any text is one name.
[[nodiscard]] std::string quote_name(std::string_view name);

}  // namespace sluice::sql
