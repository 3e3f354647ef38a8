#include "sluice/sql/columns/gather.hpp"

#include <array>

namespace sluice::sql {
namespace {

template <std::size_t kWidth>
void gather_values(const void* from, Selection rows, void* to) {
  const auto* const in = static_cast<const std::byte*>(from);
  auto* const out = static_cast<std::byte*>(to);
#pragma GCC unroll 4
  for (std::size_t i = 0; i < rows.size(); ++i) std::memcpy(out + i * kWidth, in + rows[i] * kWidth, kWidth);
}

using Positions [[gnu::vector_size(16)]] = std::uint32_t;

struct SetBits {
  std::array<std::array<std::uint32_t, 8>, 256> positions{};
  std::array<std::uint8_t, 256> counts{};
};

constexpr SetBits kSetBits = [] {
  SetBits table;
  for (std::uint32_t byte = 0; byte < 256; ++byte)
    for (std::uint32_t bit = 0; bit < 8; ++bit)
      if ((byte >> bit & 1U) != 0) table.positions[byte][table.counts[byte]++] = bit;
  return table;
}();

}  // namespace

void gather(const void* from, std::size_t width, Selection rows, void* to) {
  switch (width) {
    case 1:
      return gather_values<1>(from, rows, to);
    case 2:
      return gather_values<2>(from, rows, to);
    case 4:
      return gather_values<4>(from, rows, to);
    case 8:
      return gather_values<8>(from, rows, to);
    case 16:
      return gather_values<16>(from, rows, to);
    default:
      return;
  }
}

std::size_t select_flagged(const std::uint8_t* flags, std::size_t size, std::uint32_t* out) {
  std::size_t count = 0;
  std::uint32_t row = 0;
  for (Positions first{}; row + 8 <= size; row += 8, first += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, flags + row, sizeof word);
    const std::size_t bits = (word * 0x0102040810204080ULL) >> 56U;  // the low bit of each byte
    for (const std::size_t half : {0U, 4U}) {
      Positions positions;
      std::memcpy(&positions, kSetBits.positions[bits].data() + half, sizeof positions);
      positions += first;
      std::memcpy(out + count + half, &positions, sizeof positions);
    }
    count += kSetBits.counts[bits];
  }
  for (; row < size; ++row) {
    out[count] = row;
    count += flags[row];
  }
  return count;
}

}  // namespace sluice::sql
