// A place in a statement's tokens, with the steps that every rule of the grammar takes.
#pragma once
#include <initializer_list>

#include "sluice/sql/parser/lexer.hpp"
#include "sluice/sql/parser/parser.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql::parser {

using Keywords = std::initializer_list<std::string_view>;

/// As in Spark, no keyword is reserved. So rules look ahead, over whole brackets if need be, and never go back.
/// A `phrase` is keywords or symbols with a space between them, as "GROUP BY".
class Cursor {
 public:
  Cursor(std::string_view text, const Environment& environment, const Parameters& parameters);

  [[nodiscard]] const Environment& environment() const { return environment_; }
  /// Past the end it is the end.
  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const;
  [[nodiscard]] std::size_t offset() const { return peek().offset; }
  [[nodiscard]] bool at_end(std::size_t ahead = 0) const;
  [[nodiscard]] bool at(std::string_view phrase, std::size_t ahead = 0) const;
  [[nodiscard]] bool at_any(Keywords phrases, std::size_t ahead = 0) const;
  /// How far ahead the token is that follows the one `ahead`, or follows its closing bracket if it opens one.
  [[nodiscard]] std::size_t beyond(std::size_t ahead = 0) const;
  /// From `start` to the end of the last token that was taken.
  [[nodiscard]] std::string_view text_since(std::size_t start) const;

  const Token& take();
  bool accept(std::string_view phrase);
  bool accept_any(Keywords phrases);
  void expect(std::string_view phrase);
  /// Takes one `>`, even out of `>>`.
  void expect_closing_angle();
  void expect_end();

  std::string identifier();
  /// Identifiers with dots between them, or IDENTIFIER('a.b').
  syntax::Name name();
  /// In brackets.
  syntax::Names identifier_list();
  /// Neighbouring strings are one.
  std::string string();
  std::uint32_t whole_number();
  /// What was given for the marker that comes next, or null if no marker does.
  syntax::ExpressionPtr parameter();

  /// One or more, with commas between them.
  template <class Rule>
  auto list(Rule rule) {
    std::vector<decltype(rule(*this))> items;
    do items.push_back(rule(*this));
    while (accept(","));
    return items;
  }
  template <class Rule>
  auto bracketed_list(Rule rule) {
    expect("(");
    auto items = list(rule);
    expect(")");
    return items;
  }

  // These point at the next token.
  [[noreturn]] void fail_syntax(std::string_view expected = {}) const;
  [[noreturn]] void fail(std::string_view error_class, const std::string& message) const;
  [[noreturn]] void refuse(const std::string& feature) const;

  /// A rule that may call itself holds one, which refuses to go deeper than kMostNesting.
  class Level {
   public:
    explicit Level(Cursor& cursor);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --cursor_.depth_; }

   private:
    Cursor& cursor_;
  };

  using Windows = std::map<std::string, syntax::WindowSpec>;
  /// The WINDOW clause that starts `ahead`, which `rule` reads only once. The cursor does not move.
  const Windows& windows_at(std::size_t ahead, Windows (*rule)(Cursor&));

 private:
  [[noreturn]] void fail_nesting(std::size_t place) const;

  std::string_view text_;
  const Environment& environment_;
  const Parameters& parameters_;
  std::vector<Token> tokens_;
  std::vector<std::size_t> partners_;  // for an opening bracket, where it closes; for a `?`, its number
  std::size_t next_ = 0;
  unsigned depth_ = 0;
  std::map<std::size_t, Windows> windows_;
};

}  // namespace sluice::sql::parser
