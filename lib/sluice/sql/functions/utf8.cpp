#include "sluice/sql/functions/utf8.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <array>
#include <limits>
#include <span>

#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

using Code = utf8proc_int32_t;

void append(std::string& out, Code code) { append_code_point(out, static_cast<char32_t>(code)); }
Code take(std::string_view& text) { return static_cast<Code>(take_code_point(text)); }

/// Flips the case of the 26 letters from `first`.
void append_flipped(std::string& out, std::string_view text, char first) {
  out += text;
  for (char& c : std::span(out).last(text.size()))
    c = static_cast<char>(c ^ (static_cast<std::uint8_t>(c - first) < 26 ? 0x20 : 0));
}

/// A small letter without a capital of its own, such as ß, takes those of the letters that it folds to.
void append_capital(std::string& out, Code code, bool is_title) {
  std::array<Code, 4> folded{code};
  int boundary = 0;
  const std::ptrdiff_t count =
      utf8proc_category(code) == UTF8PROC_CATEGORY_LU
          ? 1
          : utf8proc_decompose_char(code, folded.data(), std::ssize(folded), UTF8PROC_CASEFOLD, &boundary);
  if (count == 1) folded[0] = code;
  append(out, is_title ? utf8proc_totitle(folded[0]) : utf8proc_toupper(folded[0]));
  for (const Code more : std::span(folded.begin() + 1, folded.begin() + count))
    append(out, is_title ? more : utf8proc_toupper(more));
}

bool is_cased(Code code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT;
}

bool ignores_case(Code code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME || category == UTF8PROC_CATEGORY_CF ||
         category == UTF8PROC_CATEGORY_LM || category == UTF8PROC_CATEGORY_SK || code == '\'' || code == '.' ||
         code == ':';
}

bool starts_cased(std::string_view text) {
  while (!text.empty())
    if (const Code code = take(text); !ignores_case(code)) return is_cased(code);
  return false;
}

void append_small(std::string& out, std::string_view text, bool titles) {
  bool starts_word = true;
  bool after_cased = false;
  while (!text.empty()) {
    const Code code = take(text);
    if (titles && starts_word)
      append_capital(out, code, true);
    else if (code == U'İ')
      out += "i\u0307";
    else
      append(out, code == U'Σ' && after_cased && !starts_cased(text) ? U'ς' : utf8proc_tolower(code));
    starts_word = code == ' ';
    if (!ignores_case(code)) after_cased = is_cased(code);
  }
}

}  // namespace

char32_t take_code_point(std::string_view& text) {
  const auto lead = static_cast<std::uint8_t>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  if (lead < 0xC2 || lead > 0xF4) return kReplacementCharacter;
  unsigned more = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
  char32_t code = lead & (0x3FU >> more);
  // The second byte's range rules out overlong forms, surrogates and codes past U+10FFFF.
  unsigned least = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  unsigned most = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  for (; more > 0; --more, least = 0x80, most = 0xBF) {
    const unsigned next = text.empty() ? 0 : static_cast<std::uint8_t>(text.front());
    if (next < least || next > most) return kReplacementCharacter;
    code = code << 6U | (next & 0x3FU);
    text.remove_prefix(1);
  }
  return code;
}

void append_code_point(std::string& out, char32_t code) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  out.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(static_cast<Code>(code), bytes.data()));
}

bool is_valid_utf8(std::string_view text) {
  if (is_ascii(text)) return true;
  while (!text.empty()) {
    const bool is_replacement = text.starts_with("\uFFFD");
    if (take_code_point(text) == kReplacementCharacter && !is_replacement) return false;
  }
  return true;
}

void append_upper(std::string& out, std::string_view text) {
  if (is_ascii(text)) return append_flipped(out, text, 'a');
  while (!text.empty()) append_capital(out, take(text), false);
}

void append_lower(std::string& out, std::string_view text) {
  if (is_ascii(text)) return append_flipped(out, text, 'A');
  append_small(out, text, false);
}

void append_title(std::string& out, std::string_view text) { append_small(out, text, true); }

void check_text_size(std::size_t bytes) {
  if (bytes > std::numeric_limits<std::int32_t>::max())
    fail("EXCEED_LIMIT_LENGTH", fmt::format("a string would have {} bytes, and can have at most 2 GiB", bytes));
}

}  // namespace sluice::sql
