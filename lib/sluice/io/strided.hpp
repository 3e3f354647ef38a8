// Values that lie a fixed number of bytes apart, such as one member of each record.
#pragma once
#include <cstddef>
#include <cstdint>
#include <span>

namespace sluice::io {

template <class Byte>
struct Strided {
  Byte* first;
  std::size_t stride;

  [[nodiscard]] Byte* operator[](std::size_t index) const { return first + index * stride; }
  /// What lies `bytes` into each value.
  [[nodiscard]] Strided at(std::size_t bytes) const { return {first + bytes, stride}; }
};

using Source = Strided<const std::byte>;
using Target = Strided<std::byte>;

/// Copies `count` values of `size` bytes, which need not be aligned.
void copy_values(Source from, Target to, std::size_t count, std::size_t size);

/// An N-dimensional array: where it starts, and the bytes between neighbours along each axis.
template <class Byte>
struct Pitched {
  Byte* first;
  std::span<const std::uint64_t> pitches;
};

void copy_box(Pitched<const std::byte> from, Pitched<std::byte> to, std::span<const std::uint64_t> counts,
              std::size_t size);

}  // namespace sluice::io
