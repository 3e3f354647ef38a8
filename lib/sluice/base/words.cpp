#include "sluice/base/words.hpp"

#include <array>
#include <cstring>

namespace sluice {

std::uint64_t white_space_mask(std::string_view text) noexcept {
  using Bytes [[gnu::vector_size(16)]] = unsigned char;
  std::array<char, 64> padded;  // NOLINT(*-member-init)
  const char* bytes = text.data();
  if (text.size() < padded.size()) {
    padded.fill(' ');
    text.copy(padded.data(), text.size());
    bytes = padded.data();
  }
  std::uint64_t mask = 0;
  for (unsigned at = 0; at < padded.size(); at += sizeof(Bytes)) {
    Bytes block;
    std::memcpy(&block, bytes + at, sizeof block);
    const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>((block == ' ') | (block - '\t' <= '\r' - '\t'));
    // The product gathers one bit of each byte in its top byte.
    const auto gather = [](std::uint64_t flags) {
      return (flags & 0x8040201008040201ULL) * 0x0101010101010101ULL >> 56U;
    };
    mask |= (gather(halves[0]) | gather(halves[1]) << 8U) << at;
  }
  return mask;
}

}  // namespace sluice
