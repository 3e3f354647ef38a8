#include "sluice/sql/sources/parquet_runs.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>

namespace sluice::sql {
namespace {

constexpr std::size_t kGroup = 8;  // values are packed in eights, so a group of width w is w bytes

/// Unpacking one value costs about as much as unpacking this many together.
constexpr std::size_t kScatteredCost = 6;

std::uint32_t packed_value(const std::uint8_t* packed, std::size_t index, unsigned width) {
  const std::size_t bit = index * width;
  const auto word = load_unaligned<std::uint64_t>(packed + bit / 8);
  return static_cast<std::uint32_t>((word >> (bit % 8)) & ((std::uint64_t{1} << width) - 1));
}

std::uint32_t unpack_singly(const std::uint8_t* packed, unsigned width, std::size_t first, std::size_t count,
                            std::uint32_t* out) {
  std::uint32_t greatest = 0;
  for (std::size_t i = 0; i < count; ++i) {
    out[i] = packed_value(packed, first + i, width);
    greatest = std::max(greatest, out[i]);
  }
  return greatest;
}

#ifdef __x86_64__
/// A wider value may not fit 32 bits together with its offset in its first byte.
constexpr unsigned kWidestInLanes = 25;

/// Each half of a register is loaded with four values. These move each to its own lane, and then to its low bits.
struct alignas(32) LanePlan {
  std::array<std::uint8_t, 32> bytes;
  std::array<std::uint32_t, kGroup> shifts;
};

constexpr auto kLanePlans = [] {
  std::array<LanePlan, kWidestInLanes + 1> plans{};
  for (unsigned width = 0; width <= kWidestInLanes; ++width)
    for (unsigned lane = 0; lane < kGroup; ++lane) {
      const unsigned bit = lane * width - (lane < 4 ? 0 : width / 2 * 8);
      plans[width].shifts[lane] = bit % 8;
      for (unsigned byte = 0; byte < 4; ++byte) plans[width].bytes[lane * 4 + byte] = bit / 8 + byte;
    }
  return plans;
}();

// NOLINTBEGIN(portability-simd-intrinsics)
__attribute__((target("avx2"))) std::uint32_t unpack_avx2(const std::uint8_t* packed, unsigned width,
                                                          std::size_t groups, std::uint32_t* out) {
  const __m256i bytes = _mm256_load_si256(reinterpret_cast<const __m256i*>(kLanePlans[width].bytes.data()));
  const __m256i shifts = _mm256_load_si256(reinterpret_cast<const __m256i*>(kLanePlans[width].shifts.data()));
  const __m256i mask = _mm256_set1_epi32(static_cast<int>((1U << width) - 1));
  __m256i greatest = _mm256_setzero_si256();
  for (; groups > 0; --groups, packed += width, out += kGroup) {
    const __m256i halves = _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(packed + width / 2),
                                               reinterpret_cast<const __m128i*>(packed));
    const __m256i values = _mm256_and_si256(_mm256_srlv_epi32(_mm256_shuffle_epi8(halves, bytes), shifts), mask);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out), values);
    greatest = _mm256_max_epu32(greatest, values);
  }
  __m128i rest = _mm_max_epu32(_mm256_castsi256_si128(greatest), _mm256_extracti128_si256(greatest, 1));
  rest = _mm_max_epu32(rest, _mm_srli_si128(rest, 8));
  return static_cast<std::uint32_t>(_mm_cvtsi128_si32(_mm_max_epu32(rest, _mm_srli_si128(rest, 4))));
}
// NOLINTEND(portability-simd-intrinsics)
#endif

std::uint32_t unpack(const std::uint8_t* packed, unsigned width, std::size_t first, std::size_t count,
                     std::uint32_t* out) {
#ifdef __x86_64__
  if (width <= kWidestInLanes && __builtin_cpu_supports("avx2")) {
    const std::size_t head = std::min(count, -first % kGroup);
    const std::size_t groups = (count - head) / kGroup;
    const std::size_t done = head + groups * kGroup;
    return std::max({unpack_singly(packed, width, first, head, out),
                     unpack_avx2(packed + (first + head) / kGroup * width, width, groups, out + head),
                     unpack_singly(packed, width, first + done, count - done, out + done)});
  }
#endif
  return unpack_singly(packed, width, first, count, out);
}

[[noreturn]] void fail_too_few() { throw std::runtime_error("a page has fewer values than its header says"); }

}  // namespace

RunDecoder::RunDecoder(PageBytes bytes, unsigned bit_width)
    : next_(bytes.data()), end_(bytes.data() + bytes.size()), width_(bit_width) {
  if (bit_width > 32) throw std::runtime_error("a page's dictionary indices are wider than 32 bits");
}

RunDecoder RunDecoder::of_bits(PageBytes bytes) {
  RunDecoder decoder({}, 1);
  decoder.packed_ = bytes.data();
  decoder.run_end_ = bytes.size() * 8;
  return decoder;
}

void RunDecoder::next_run() {
  std::size_t header = 0;
  for (unsigned shift = 0;; shift += 7) {
    if (next_ == end_ || shift > 28) fail_too_few();
    const std::size_t byte = *next_++;
    header |= (byte & 0x7FU) << shift;
    if (byte < 0x80) break;
  }
  const std::size_t count = header / 2;
  const auto left = static_cast<std::size_t>(end_ - next_);
  run_first_ = run_end_;
  if (header % 2 == 1) {
    // Some writers leave out the padding of the last group.
    const std::size_t bytes = count * width_;
    run_end_ += bytes <= left ? count * kGroup : left * 8 / width_;
    packed_ = next_;
    next_ += std::min(bytes, left);
  } else {
    const unsigned bytes = (width_ + 7) / 8;
    if (bytes > left) fail_too_few();
    run_end_ += count;
    packed_ = nullptr;
    repeated_ = packed_value(next_, 0, bytes * 8);
    next_ += bytes;
  }
}

std::uint32_t RunDecoder::read(std::size_t first, std::size_t count, std::uint32_t* out) {
  std::uint32_t greatest = 0;
  for (const std::size_t end = first + count; first < end;) {
    while (first >= run_end_) next_run();
    const std::size_t length = std::min(end, run_end_) - first;
    if (packed_ != nullptr) {
      greatest = std::max(greatest, unpack(packed_, width_, first - run_first_, length, out));
    } else {
      const std::uint32_t value = repeated_;
      for (std::size_t i = 0; i < length; i += kGroup) std::fill_n(out + i, kGroup, value);
      greatest = std::max(greatest, value);
    }
    first += length;
    out += length;
  }
  return greatest;
}

std::uint32_t RunDecoder::read(const Picks& picks, std::uint32_t* out) {
  if (picks.is_dense()) return read(picks.first(), picks.size(), out);
  const std::size_t span = picks.end() - picks.first();
  if (picks.size() * kScatteredCost < span) return read_scattered(picks, out);
  std::array<std::uint32_t, kBatchRows + kGroup> all;
  const std::uint32_t greatest = read(picks.first(), span, all.data());
  const Selection rows = picks.rows;
  const std::size_t first = rows.front();
#pragma GCC unroll 4
  for (std::size_t i = 0; i < rows.size(); ++i) out[i] = all[rows[i] - first];
  return greatest;
}

std::uint32_t RunDecoder::read_scattered(const Picks& picks, std::uint32_t* out) {
  std::uint32_t greatest = 0;
  const unsigned width = width_;
  const std::uint32_t* row = picks.rows.data();
  const std::uint32_t* const end = row + picks.size();
  while (row != end) {
    while (static_cast<std::size_t>(*row + picks.shift) >= run_end_) next_run();
    // A repeated run reads as packed values that all lie in one place.
    const std::uint8_t* const bytes = packed_ != nullptr ? packed_ : next_ - (width + 7) / 8;
    const std::size_t stride = packed_ != nullptr ? 1 : 0;
    const std::size_t shift = static_cast<std::size_t>(picks.shift) - run_first_;
    for (const std::size_t length = run_end_ - run_first_; row != end && *row + shift < length; ++row, ++out) {
      *out = packed_value(bytes, (*row + shift) * stride, width);
      greatest = std::max(greatest, *out);
    }
  }
  return greatest;
}

bool RunDecoder::starts_with(std::uint32_t value, std::size_t count) {
  if (run_end_ == 0) next_run();
  return packed_ == nullptr && repeated_ == value && run_end_ >= count;
}

}  // namespace sluice::sql
