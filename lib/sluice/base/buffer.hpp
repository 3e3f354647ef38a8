// Raw memory: owned, and shared.
#pragma once
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "sluice/base/units.hpp"

namespace sluice {

using ByteSpan = std::span<const std::byte>;

inline constexpr std::size_t kHugePage = 2 * kMiB;

/// Uninitialised bytes, aligned to a cache line. A large buffer is mapped on huge pages, which makes its first touch
/// several times cheaper, and goes straight back to the system when freed.
class Buffer {
 public:
  static constexpr std::size_t kAlignment = 64;

  Buffer() = default;
  explicit Buffer(std::size_t size);
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer(std::move(other)).swap(*this);
    return *this;
  }
  ~Buffer() {
    if (allocation_ != nullptr) release();
  }

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  void swap(Buffer& other) noexcept {
    std::swap(allocation_, other.allocation_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
  }
  void release() noexcept;

  void* allocation_ = nullptr;
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

/// Immutable bytes that stay alive as long as any copy or slice does.
class SharedBytes {
 public:
  SharedBytes() = default;
  /// The first `size` bytes of `buffer`.
  SharedBytes(Buffer buffer, std::size_t size);

  [[nodiscard]] ByteSpan bytes() const { return bytes_; }
  [[nodiscard]] std::size_t size() const { return bytes_.size(); }

  /// `part` must lie within bytes().
  [[nodiscard]] SharedBytes slice(ByteSpan part) const {
    SharedBytes result = *this;
    result.bytes_ = part;
    return result;
  }

  friend bool operator==(const SharedBytes& a, const SharedBytes& b);

 private:
  std::shared_ptr<const Buffer> owner_;
  ByteSpan bytes_;
};

}  // namespace sluice
