// Characters and searches in UTF-8 text. A byte that starts no character counts as one.
#pragma once
#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace sluice::sql {

inline constexpr std::size_t kNotFound = std::string_view::npos;
inline constexpr char32_t kReplacementCharacter = 0xFFFD;

[[nodiscard]] inline bool is_ascii(std::string_view text) {
  std::uint64_t bits = 0;
  if (text.size() < 8) {
    for (const char c : text) bits |= static_cast<std::uint8_t>(c);
  } else {
    std::memcpy(&bits, text.data() + text.size() - 8, 8);
    for (std::size_t i = 0; i + 8 < text.size(); i += 8) {
      std::uint64_t word = 0;
      std::memcpy(&word, text.data() + i, 8);
      bits |= word;
    }
  }
  return (bits & 0x8080'8080'8080'8080U) == 0;
}

/// The first character of a text that is not empty.
[[nodiscard]] inline std::string_view first_character(std::string_view text) {
  const auto lead = static_cast<std::uint8_t>(text.front());
  return text.substr(0, lead < 0xC2 || lead > 0xF4 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4);
}

/// Removes the first character, and returns it.
inline std::string_view take_character(std::string_view& text) {
  const std::string_view character = first_character(text);
  text.remove_prefix(character.size());
  return character;
}

/// As many of the first `count` characters as there are.
[[nodiscard]] inline std::string_view first_characters(std::string_view text, std::size_t count) {
  if (count >= text.size() || is_ascii(text.substr(0, count))) return text.substr(0, count);
  std::string_view rest = text;
  for (; count > 0 && !rest.empty(); --count) take_character(rest);
  return text.substr(0, text.size() - rest.size());
}

[[nodiscard]] inline std::size_t count_characters(std::string_view text) {
  if (is_ascii(text)) return text.size();
  std::size_t count = 0;
  for (; !text.empty(); ++count) take_character(text);
  return count;
}

/// A bit for each of the 16 bytes at `from` that equals `byte`.
[[nodiscard]] inline unsigned matching_bytes(const char* from, char byte) {
#ifdef __SSE2__
  const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
  return static_cast<unsigned>(_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(byte))));
#else
  unsigned bits = 0;
  for (unsigned i = 0; i < 16; ++i) bits |= (from[i] == byte ? 1U : 0U) << i;
  return bits;
#endif
}

/// As text.find(part), but it tests 16 places at once, by the first and last bytes of `part`.
[[nodiscard]] inline std::size_t find_bytes(std::string_view text, std::string_view part) {
  if (part.empty() || text.size() < part.size() + 15) return text.find(part);
  const std::size_t last_block = text.size() - part.size() - 15;
  for (std::size_t block = 0;; block = std::min(block + 16, last_block)) {
    const char* const from = text.data() + block;
    for (unsigned found = matching_bytes(from, part.front()) & matching_bytes(from + part.size() - 1, part.back());
         found != 0; found &= found - 1) {
      const auto place = static_cast<std::size_t>(std::countr_zero(found));
      if (std::memcmp(from + place, part.data(), part.size()) == 0) return block + place;
    }
    if (block == last_block) return kNotFound;
  }
}

/// Removes the first character, and returns its code. A malformed one is U+FFFD, and is cut as Java cuts it.
char32_t take_code_point(std::string_view& text);
void append_code_point(std::string& out, char32_t code);
[[nodiscard]] bool is_valid_utf8(std::string_view text);

// These append the text in one case, by Unicode's full mappings.
void append_upper(std::string& out, std::string_view text);
void append_lower(std::string& out, std::string_view text);
/// The first letter after each space is in title case, and the others in lower.
void append_title(std::string& out, std::string_view text);

/// Throws unless one string can have that many bytes.
void check_text_size(std::size_t bytes);

}  // namespace sluice::sql
