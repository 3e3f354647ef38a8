#include "sluice/sql/sources/parquet_snappy.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

namespace sluice::sql {
namespace {

// The low two bits of an element's first byte, its tag, say what it is.
constexpr std::uint8_t kLiteral = 0;
constexpr std::uint8_t kNearCopy = 1;  // with 11 bits of offset, of which the tag has three
constexpr std::uint8_t kFarCopy = 2;   // with 16; the fourth kind has 32

/// What a short element copies, whatever its length. The padding allows for it.
constexpr std::uint8_t kShort = 32;

struct Tag {
  std::uint32_t offset_mask;  ///< for the four bytes that follow
  std::uint16_t offset_high;
  std::uint8_t length;
  std::uint8_t least_offset;
};

constexpr auto kTags = [] {
  std::array<Tag, 256> tags{};
  for (unsigned tag = 0; tag < tags.size(); ++tag) {
    const unsigned kind = tag % 4;
    const auto length = static_cast<std::uint8_t>(kind == kNearCopy ? tag / 4 % 8 + 4 : tag / 4 + 1);
    tags[tag] = {std::array{0U, 0xFFU, 0xFFFFU, ~0U}[kind],
                 static_cast<std::uint16_t>(kind == kNearCopy ? tag / 32 * 256 : 0), length,
                 kind == kLiteral ? std::uint8_t{0} : length};
  }
  return tags;
}();

[[noreturn]] void fail_damaged() { throw std::runtime_error("a page is not valid Snappy data"); }

std::size_t read_size(const std::uint8_t*& in, const std::uint8_t* end) {
  std::size_t size = 0;
  for (unsigned shift = 0; in < end && shift < 32; shift += 7) {
    const std::size_t byte = *in++;
    size |= (byte & 0x7FU) << shift;
    // Three bytes make at most 64.
    if (byte < 0x80 && size <= 22 * static_cast<std::size_t>(end - in)) return size;
    if (byte < 0x80) break;
  }
  fail_damaged();
}

/// A short element may run past either end, into the padding. That is noticed before the next.
struct Cursor {
  const std::uint8_t* in;
  const std::uint8_t* in_end;
  std::uint8_t* out;
  std::size_t done;
  std::size_t size;

  [[nodiscard]] bool has_more() const { return in < in_end && done < size; }
  void move_to(const std::uint8_t* next, std::size_t written) {
    in = next;
    done = written;
  }
};

/// Moves past a literal's tag, and the bytes that hold the length of a long one.
std::size_t read_literal_length(const std::uint8_t*& in) {
  const std::size_t length = kTags[*in++].length;
  if (length <= 60) return length;
  const std::size_t bytes = length - 60;
  return (load_unaligned<std::uint64_t>(std::exchange(in, in + bytes)) & ((std::uint64_t{1} << (8 * bytes)) - 1)) + 1;
}

/// One element of any kind, checked in full.
[[gnu::noinline]] void decode_any(Cursor& at) {
  const unsigned tag = *at.in;
  std::size_t length = kTags[tag].length;
  std::uint8_t* const to = at.out + at.done;
  if (tag % 4 == kLiteral) {
    length = read_literal_length(at.in);
    if (at.in > at.in_end || length > std::min<std::size_t>(at.in_end - at.in, at.size - at.done)) fail_damaged();
    std::memcpy(to, at.in, length);
    at.in += length;
  } else {
    const std::size_t offset =
        (load_unaligned<std::uint32_t>(at.in + 1) & kTags[tag].offset_mask) + kTags[tag].offset_high;
    if (offset == 0 || offset > at.done || length > at.size - at.done) fail_damaged();
    at.in += 1 + (1U << (tag % 4 - 1));
    // A copy that overlaps itself repeats a pattern, of which there is twice as much after each round.
    for (std::size_t copied = 0; copied < length; copied = 2 * copied + offset)
      std::memcpy(to + copied, to - offset, std::min(copied + offset, length - copied));
  }
  at.done += length;
}

/// Ascending keys mostly differ from the one before only in their low byte, which needs no look at the output.
/// Goes on for as long as nearly all words are so.
void decode_ascending_words(Cursor& cursor) {
  constexpr std::uint32_t kPair = 8U << 24U | (3U * 4 + kNearCopy) << 16U;  // one byte, then 7 from 8 back
  constexpr std::size_t kWorthwhileRun = 8;
  const auto is_pair = [](const std::uint8_t* in) {
    return (load_unaligned<std::uint32_t>(in) & 0xFFFF'00FF) == kPair;
  };
  while (cursor.done >= 8 && cursor.has_more()) {
    const std::uint8_t* const in = cursor.in;
    std::uint8_t* const out = cursor.out + cursor.done;
    const std::uint64_t high = load_unaligned<std::uint64_t>(out - 8) & ~std::uint64_t{0xFF};
    const std::size_t most = std::min<std::size_t>((cursor.in_end - in) / 4, (cursor.size - cursor.done) / 8);
    std::size_t i = 0;
    for (; i < most && is_pair(in + 4 * i); ++i) {
      const std::uint64_t word = high | in[4 * i + 1];
      std::memcpy(out + 8 * i, &word, sizeof word);
    }
    cursor.move_to(in + 4 * i, cursor.done + 8 * i);
    if (i < kWorthwhileRun) return;
    for (int element = 0; element < 8 && cursor.has_more() && !is_pair(cursor.in); ++element) decode_any(cursor);
  }
}

// Where an element starts depends on the one before, and that chain of loads and arithmetic sets the pace. So the
// two loops below first work out, with SIMD, how long one would be at every byte of a block. The chain is then a
// load and an addition.
constexpr std::size_t kBlock = 1024;
using Steps = std::array<std::uint8_t, kBlock + 32>;
using Bytes [[gnu::vector_size(16)]] = std::uint8_t;

/// One block of any elements, with no branch on their kinds, which cannot be predicted.
void decode_elements(Cursor& cursor) {
  const std::uint8_t* const in = cursor.in;
  const std::size_t block = std::min<std::size_t>(kBlock, cursor.in_end - in);
  Steps steps;
  for (std::size_t i = 0; i < block; i += sizeof(Bytes)) {
    const auto tag = load_unaligned<Bytes>(in + i);
    const Bytes kind = tag & 3;
    const Bytes step = (tag >= 4 * kShort && kind != kNearCopy) || kind > kFarCopy ? 0
                       : kind == kLiteral                                          ? (tag >> 2) + 2
                                                                                   : kind + 1;
    std::memcpy(&steps[i], &step, sizeof step);
  }

  std::uint8_t* const out = cursor.out;
  const std::size_t size = cursor.size;
  std::size_t done = cursor.done;
  std::size_t i = 0;
  while (i < block && done < size) {
    const Tag& tag = kTags[in[i]];
    const std::size_t offset = (load_unaligned<std::uint32_t>(in + i + 1) & tag.offset_mask) + tag.offset_high;
    if (steps[i] == 0 || offset < tag.least_offset || offset > done) [[unlikely]] {
      cursor.move_to(in + i, done);
      decode_any(cursor);
      i = static_cast<std::size_t>(cursor.in - in);
      done = cursor.done;
      continue;
    }
    const std::uint8_t* from = out + done - offset;
    from = __builtin_expect_with_probability(offset == 0, true, 0.5) ? in + i + 1 : from;
    const auto low = load_unaligned<Bytes>(from);
    const auto high = load_unaligned<Bytes>(from + sizeof low);
    std::memcpy(out + done, &low, sizeof low);
    std::memcpy(out + done + sizeof low, &high, sizeof high);
    done += tag.length;
    i += steps[i];
  }
  cursor.move_to(in + i, done);
}

/// One block in which a literal of up to four bytes and a copy make up nearly every word. It gives up early, and
/// returns false, if they do not.
bool decode_words(Cursor& cursor) {
  const std::uint8_t* const in = cursor.in;
  const std::size_t block = std::min<std::size_t>(kBlock, cursor.in_end - in);
  Steps steps;
  for (std::size_t i = 0; i < block; i += sizeof(Bytes)) {
    const auto literal = load_unaligned<Bytes>(in + i);
    const Bytes copy = literal == 0   ? load_unaligned<Bytes>(in + i + 2)
                       : literal == 4 ? load_unaligned<Bytes>(in + i + 3)
                       : literal == 8 ? load_unaligned<Bytes>(in + i + 4)
                                      : load_unaligned<Bytes>(in + i + 5);
    // Both tags hold a length from their third bit on, so the lengths add up to 8 when the tags add up to these.
    const auto fits =
        (literal & 0xF3) == 0 && ((copy & 0x1F) + literal == 3 * 4 + kNearCopy || copy + literal == 6 * 4 + kFarCopy);
    const Bytes step = fits ? (literal >> 2) + 3 + (copy & 3) : 0;
    std::memcpy(&steps[i], &step, sizeof step);
  }

  std::uint8_t* const out = cursor.out;
  const std::size_t size = cursor.size;
  std::size_t done = cursor.done;
  std::size_t i = 0;
  std::size_t misses = 0;
  while (i < block && done < size) {
    const std::size_t literal = in[i] / 4 % 4 + 1;
    const std::uint8_t* const copy = in + i + 1 + literal;
    const Tag& tag = kTags[*copy];
    const std::size_t offset = (load_unaligned<std::uint32_t>(copy + 1) & tag.offset_mask) + tag.offset_high;
    if (steps[i] == 0 || offset < 8 || offset > done) [[unlikely]] {
      cursor.move_to(in + i, done);
      decode_any(cursor);
      ++misses;
      if (misses > 8 + i / 16) return false;
      i = static_cast<std::size_t>(cursor.in - in);
      done = cursor.done;
      continue;
    }
    static constexpr std::array<std::uint64_t, 5> kLowBytes{0, 0xFF, 0xFFFF, 0xFF'FFFF, 0xFFFF'FFFF};
    const std::uint64_t word = (load_unaligned<std::uint64_t>(in + i + 1) & kLowBytes[literal]) |
                               (load_unaligned<std::uint64_t>(out + done - offset) & ~kLowBytes[literal]);
    std::memcpy(out + done, &word, sizeof word);
    done += sizeof word;
    i += steps[i];
  }
  cursor.move_to(in + i, done);
  return true;
}

}  // namespace

std::size_t snappy_size(PageBytes compressed) {
  const std::uint8_t* in = compressed.data();
  return read_size(in, in + compressed.size());
}

std::optional<PageBytes> snappy_literal(PageBytes compressed) {
  const std::uint8_t* in = compressed.data();
  const std::uint8_t* const end = in + compressed.size();
  const std::size_t size = read_size(in, end);
  if (in == end || *in % 4 != kLiteral || read_literal_length(in) != size || in + size != end) return {};
  return PageBytes(in, size);
}

void decompress_snappy(PageBytes compressed, std::uint8_t* out) {
  Cursor cursor{compressed.data(), compressed.data() + compressed.size(), out, 0, 0};
  cursor.size = read_size(cursor.in, cursor.in_end);
  constexpr int kBlocksBetweenTries = 4;
  while (cursor.has_more()) {
    if (decode_words(cursor))
      decode_ascending_words(cursor);
    else
      for (int block = 0; block < kBlocksBetweenTries && cursor.has_more(); ++block) decode_elements(cursor);
  }
  if (cursor.in != cursor.in_end || cursor.done != cursor.size) fail_damaged();
}

}  // namespace sluice::sql
