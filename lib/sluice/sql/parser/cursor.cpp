#include "sluice/sql/parser/cursor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace sluice::sql::parser {

Cursor::Cursor(std::string_view text, const Environment& environment, const Parameters& parameters)
    : text_(text),
      environment_(environment),
      parameters_(parameters),
      tokens_(tokenize(text)),
      partners_(tokens_.size(), tokens_.size()) {
  std::vector<std::size_t> open;
  std::size_t markers = 0;
  for (std::size_t index = 0; index < tokens_.size(); ++index) {
    const Token& token = tokens_[index];
    if (token.is("(")) {
      if (open.size() == kMostNesting) fail_nesting(token.offset);
      open.push_back(index);
    } else if (token.is(")") && !open.empty()) {
      partners_[open.back()] = index;
      open.pop_back();
    } else if (token.is("?")) {
      partners_[index] = ++markers;
    }
  }
}

const Token& Cursor::peek(std::size_t ahead) const { return tokens_[std::min(next_ + ahead, tokens_.size() - 1)]; }

bool Cursor::at_end(std::size_t ahead) const { return peek(ahead).kind == Token::Kind::end || peek(ahead).is(";"); }

bool Cursor::at(std::string_view phrase, std::size_t ahead) const {
  for (;; ++ahead) {
    const Token& token = peek(ahead);
    if (token.kind != Token::Kind::word && token.kind != Token::Kind::symbol) return false;
    const std::size_t size = token.value.size();
    if (token.value[0] != phrase[0] || !phrase.starts_with(token.value)) return false;
    if (phrase.size() == size) return true;
    if (phrase[size] != ' ') return false;
    phrase.remove_prefix(size + 1);
  }
}

bool Cursor::at_any(Keywords phrases, std::size_t ahead) const {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return at(phrase, ahead); });
}

std::size_t Cursor::beyond(std::size_t ahead) const {
  return peek(ahead).is("(") ? partners_[next_ + ahead] + 1 - next_ : ahead + 1;
}

std::string_view Cursor::text_since(std::size_t start) const {
  const std::size_t end = next_ == 0 ? 0 : tokens_[next_ - 1].offset + tokens_[next_ - 1].text.size();
  return text_.substr(start, std::max(start, end) - start);
}

const Token& Cursor::take() {
  if (peek().kind == Token::Kind::end) fail_syntax();
  return tokens_[next_++];
}

bool Cursor::accept(std::string_view phrase) {
  if (!at(phrase)) return false;
  next_ += 1 + static_cast<std::size_t>(std::ranges::count(phrase, ' '));
  return true;
}

bool Cursor::accept_any(Keywords phrases) {
  return std::ranges::any_of(phrases, [this](std::string_view phrase) { return accept(phrase); });
}

void Cursor::expect(std::string_view phrase) {
  if (!accept(phrase)) fail_syntax(fmt::format("'{}'", phrase));
}

void Cursor::expect_closing_angle() {
  if (!at_any({">>", ">>>"})) return expect(">");
  Token& token = tokens_[next_];
  token.value.pop_back();
  token.text.remove_prefix(1);
  ++token.offset;
}

void Cursor::expect_end() {
  while (at(";")) take();
  if (peek().kind != Token::Kind::end) fail_syntax();
}

std::string Cursor::identifier() {
  const Token& token = peek();
  if (token.kind == Token::Kind::quoted_name) return take().value;
  if (token.kind != Token::Kind::word) fail_syntax("a name");
  if (std::ranges::any_of(token.text, [](char c) { return static_cast<unsigned char>(c) >= 0x80; }))
    fail("INVALID_IDENTIFIER", "a name with letters outside ASCII needs backquotes: " + quote_name(token.text));
  return std::string(take().text);
}

syntax::Name Cursor::name() {
  if (accept("IDENTIFIER (")) {
    const Level level(*this);
    std::string text;
    do {
      const syntax::ExpressionPtr given = parameter();
      const auto* const literal = given ? given->as<syntax::expr::Literal>() : nullptr;
      if (literal != nullptr && literal->type.is(TypeId::string) && !literal->value.is_null())
        text += literal->value.text();
      else if (!given && peek().kind == Token::Kind::string)
        text += string();
      else
        refuse("IDENTIFIER of anything but strings");
    } while (accept("||"));
    expect(")");
    return parse_name(text);
  }
  syntax::Name parts{identifier()};
  while (at(".") && peek(1).is_name()) {
    take();
    parts.push_back(identifier());
  }
  return parts;
}

syntax::Names Cursor::identifier_list() {
  return bracketed_list([](Cursor& in) { return in.identifier(); });
}

std::string Cursor::string() {
  if (peek().kind != Token::Kind::string) fail_syntax("a string");
  std::string text;
  while (peek().kind == Token::Kind::string) text += take().value;
  return text;
}

std::uint32_t Cursor::whole_number() {
  const std::string& digits = peek().value;
  std::int32_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (peek().kind != Token::Kind::number || error != std::errc() || end != digits.data() + digits.size())
    fail_syntax("a whole number");
  take();
  return static_cast<std::uint32_t>(number);
}

syntax::ExpressionPtr Cursor::parameter() {
  const bool named = at(":") && peek(1).kind == Token::Kind::word;
  if (!named && !at("?")) return nullptr;
  const std::string key = named ? std::string(peek(1).text) : std::to_string(partners_[next_]);
  const auto found = parameters_.find(key);
  if (found == parameters_.end()) fail("UNBOUND_SQL_PARAMETER", "no value was given for the parameter " + key);
  next_ += named ? 2 : 1;
  return found->second;
}

void Cursor::fail_syntax(std::string_view expected) const {
  constexpr std::size_t kMostShown = 40;
  const Token& token = peek();
  if (token.kind == Token::Kind::unclosed && token.text.starts_with("/*"))
    fail("UNCLOSED_BRACKETED_COMMENT", "this comment has no */");
  if (token.kind == Token::Kind::unclosed) fail("PARSE_SYNTAX_ERROR", "this quote is never closed");
  const std::string place =
      token.kind == Token::Kind::end ? "the end of the input" : fmt::format("'{:.{}}'", token.text, kMostShown);
  fail("PARSE_SYNTAX_ERROR",
       fmt::format("syntax error at {}{}{}", place, expected.empty() ? "" : "; expected ", expected));
}

void Cursor::fail(std::string_view error_class, const std::string& message) const {
  throw SqlError(error_class, message, offset());
}

void Cursor::refuse(const std::string& feature) const {
  try {
    sql::refuse(feature);
  } catch (const SqlError& error) {
    fail(error.error_class(), error.message());
  }
}

void Cursor::fail_nesting(std::size_t place) const {
  throw SqlError("FAILED_TO_PARSE_TOO_COMPLEX",
                 fmt::format("the statement nests more than {} levels deep; split it up", kMostNesting), place);
}

Cursor::Level::Level(Cursor& cursor) : cursor_(cursor) {
  // A subquery takes two levels for its one pair of brackets.
  if (cursor.depth_ > 2 * kMostNesting) cursor.fail_nesting(cursor.offset());
  ++cursor.depth_;
}

const Cursor::Windows& Cursor::windows_at(std::size_t ahead, Windows (*rule)(Cursor&)) {
  const std::size_t start = next_ + ahead;
  if (!windows_.contains(start)) {
    const std::size_t back = std::exchange(next_, start);
    windows_.emplace(start, rule(*this));
    next_ = back;
  }
  return windows_.at(start);
}

}  // namespace sluice::sql::parser
