// Reads short texts, such as dates and intervals, from left to right.
#pragma once
#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "sluice/sql/types/type.hpp"

namespace sluice::sql {

[[nodiscard]] constexpr bool is_ascii_digit(char c) { return c >= '0' && c <= '9'; }
[[nodiscard]] constexpr bool is_ascii_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
/// A space or a control character.
[[nodiscard]] constexpr bool is_ascii_blank(char c) { return static_cast<unsigned char>(c) <= ' ' || c == '\x7F'; }

/// What fails to take something takes nothing.
struct Scanner {
  std::string_view rest;

  [[nodiscard]] bool done() const { return rest.empty(); }

  bool take(char c) {
    if (!rest.starts_with(c)) return false;
    rest.remove_prefix(1);
    return true;
  }
  /// In any case.
  bool take(std::string_view word) {
    if (!same_name(rest.substr(0, word.size()), word)) return false;
    rest.remove_prefix(word.size());
    return true;
  }
  template <class Predicate>
  std::string_view take_while(Predicate holds) {
    const std::string_view taken(rest.begin(), std::find_if_not(rest.begin(), rest.end(), holds));
    rest.remove_prefix(taken.size());
    return taken;
  }
  /// 1, -1, or 0 if there is no sign.
  int take_sign() { return take('+') ? 1 : take('-') ? -1 : 0; }

  /// Takes up to `most` digits, which is at most 18.
  std::optional<std::int64_t> take_number(std::size_t least, std::size_t most) {
    std::int64_t value = 0;
    std::size_t count = 0;
    for (most = std::min(most, rest.size()); count < most && is_ascii_digit(rest[count]); ++count)
      value = value * 10 + (rest[count] - '0');
    if (count < least) return {};
    rest.remove_prefix(count);
    return value;
  }
};

/// The microseconds that the digits after a second's point stand for. Finer ones are dropped.
[[nodiscard]] constexpr std::int64_t fraction_micros(std::string_view digits) {
  std::int64_t micros = 0;
  for (std::size_t i = 0; i < 6; ++i) micros = micros * 10 + (i < digits.size() ? digits[i] - '0' : 0);
  return micros;
}

}  // namespace sluice::sql
