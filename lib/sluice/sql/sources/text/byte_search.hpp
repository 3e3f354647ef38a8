// Finds a few chosen bytes in a buffer, 64 at a time.
#pragma once
#include <bit>
#include <cstddef>
#include <cstdint>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace sluice::sql {

/// Gives the places of the bytes `a`, `b` and `c` in turn. One of them must lie ahead, with 64 more bytes after it.
class ByteSearch {
 public:
  static constexpr std::size_t kWidth = 64;

  ByteSearch(char a, char b, char c) : a_(a), b_(b), c_(c) {}

  void seek(const char* from) {
    block_ = from;
    found_ = search();
  }

  [[nodiscard]] const char* next() {
    while (found_ == 0) seek(block_ + kWidth);
    const char* const place = block_ + std::countr_zero(found_);
    found_ &= found_ - 1;
    return place;
  }

  /// Passes over what lies before `from`, which is not before the last place given.
  void skip_to(const char* from) {
    const auto distance = static_cast<std::size_t>(from - block_);
    if (distance < kWidth)
      found_ &= ~std::uint64_t{0} << distance;
    else
      seek(from);
  }

 private:
  [[nodiscard]] std::uint64_t search() const {
    std::uint64_t found = 0;
#ifdef __SSE2__
    for (std::size_t i = 0; i < kWidth; i += sizeof(__m128i)) {
      const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(block_ + i));
      const auto equal = [&bytes](char wanted) { return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(wanted)); };
      found |=
          static_cast<std::uint64_t>(_mm_movemask_epi8(_mm_or_si128(_mm_or_si128(equal(a_), equal(b_)), equal(c_))))
          << i;
    }
#else
    for (std::size_t i = 0; i < kWidth; ++i)
      found |= static_cast<std::uint64_t>(block_[i] == a_ || block_[i] == b_ || block_[i] == c_) << i;
#endif
    return found;
  }

  char a_;
  char b_;
  char c_;
  const char* block_ = nullptr;
  std::uint64_t found_ = 0;
};

}  // namespace sluice::sql
