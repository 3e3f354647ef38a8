// Parquet's hybrid of repeated and bit-packed runs, which holds dictionary indices, definition levels and booleans.
#pragma once
#include <cstdint>
#include <span>

#include "sluice/sql/columns/vector.hpp"

namespace sluice::sql {

/// Part of a page. At least kPagePadding bytes past its end can be read.
using PageBytes = std::span<const std::uint8_t>;
inline constexpr std::size_t kPagePadding = 64;

template <class T>
[[nodiscard]] T load_unaligned(const std::uint8_t* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

/// Some of a page's values: rows[i] + shift. They ascend, and span at most kBatchRows. There is at least one.
struct Picks {
  Selection rows;
  std::int64_t shift = 0;

  [[nodiscard]] std::size_t size() const { return rows.size(); }
  [[nodiscard]] std::size_t operator[](std::size_t index) const {
    return static_cast<std::size_t>(rows[index] + shift);
  }
  [[nodiscard]] std::size_t first() const { return (*this)[0]; }
  [[nodiscard]] std::size_t end() const { return (*this)[size() - 1] + 1; }
  [[nodiscard]] bool is_dense() const { return end() - first() == size(); }
};

/// Reads forwards only, and steps over whole runs without unpacking them. It may overwrite 8 values past those that
/// it is asked for. Bytes that end too soon throw std::runtime_error.
class RunDecoder {
 public:
  RunDecoder() = default;
  RunDecoder(PageBytes bytes, unsigned bit_width);
  /// One packed run of single bits, with no header.
  [[nodiscard]] static RunDecoder of_bits(PageBytes bytes);

  /// Both return a bound on the values, which is the greatest that they met.
  std::uint32_t read(std::size_t first, std::size_t count, std::uint32_t* out);
  std::uint32_t read(const Picks& picks, std::uint32_t* out);

  /// Whether the first `count` values are one run of `value`.
  [[nodiscard]] bool starts_with(std::uint32_t value, std::size_t count);

 private:
  void next_run();
  std::uint32_t read_scattered(const Picks& picks, std::uint32_t* out);

  const std::uint8_t* next_ = nullptr;
  const std::uint8_t* end_ = nullptr;
  unsigned width_ = 0;
  std::size_t run_first_ = 0;
  std::size_t run_end_ = 0;
  const std::uint8_t* packed_ = nullptr;  // null in a repeated run
  std::uint32_t repeated_ = 0;
};

}  // namespace sluice::sql
