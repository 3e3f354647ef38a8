// A string in a column.
#pragma once
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace sluice::sql {

/// A length, then up to 12 bytes padded with zeros, or the first 4 and the address of them all. All zeros is "".
class alignas(8) Text {
 public:
  static constexpr std::size_t kInline = 12;

  Text() = default;
  /// Copies a short string, and refers to a long one.
  explicit Text(std::string_view text) {
    const char* const from = text.data();
    const std::size_t size = text.size();
    std::uint64_t head = 0;
    std::uint64_t tail = 0;
    if (size > kInline) {
      head = load<std::uint32_t>(from);
      tail = std::bit_cast<std::uint64_t>(from);
    } else if (size >= 8) {
      head = load<std::uint32_t>(from);
      tail = load<std::uint64_t>(from + size - 8) >> (8 * (kInline - size));
    } else if (size >= 4) {
      head = load<std::uint32_t>(from);
      tail = load<std::uint32_t>(from + size - 4) >> (8 * (8 - size));
    } else if (size > 0) {
      head = load<std::uint8_t>(from) | load<std::uint8_t>(from + size / 2) << (8 * (size / 2)) |
             load<std::uint8_t>(from + size - 1) << (8 * (size - 1));
    }
    words_ = {size | head << 32U, tail};
  }

  [[nodiscard]] std::size_t size() const { return static_cast<std::uint32_t>(words_[0]); }
  [[nodiscard]] bool is_inline() const { return size() <= kInline; }
  /// A short string's view points into this object.
  [[nodiscard]] std::string_view view() const& {
    return {is_inline() ? reinterpret_cast<const char*>(this) + 4 : std::bit_cast<const char*>(words_[1]), size()};
  }
  void view() const&& = delete;

  /// The length and the first four bytes.
  [[nodiscard]] std::uint64_t head() const { return words_[0]; }
  /// The other bytes of a short string, or the address of a long one.
  [[nodiscard]] std::uint64_t tail() const { return words_[1]; }
  void point_at(const char* bytes) { words_[1] = std::bit_cast<std::uint64_t>(bytes); }

  friend bool operator==(const Text& a, const Text& b) {
    return a.head() == b.head() && (a.tail() == b.tail() || (!a.is_inline() && a.view() == b.view()));
  }
  friend std::strong_ordering operator<=>(const Text& a, const Text& b) {
    const auto prefix = [](const Text& text) { return std::byteswap(static_cast<std::uint32_t>(text.head() >> 32U)); };
    return prefix(a) != prefix(b) ? prefix(a) <=> prefix(b) : a.view() <=> b.view();
  }

 private:
  static_assert(std::endian::native == std::endian::little);

  template <class Word>
  static std::uint64_t load(const char* from) {
    Word word = 0;
    std::memcpy(&word, from, sizeof word);
    return word;
  }

  std::array<std::uint64_t, 2> words_;
};

}  // namespace sluice::sql
