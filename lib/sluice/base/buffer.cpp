#include "sluice/base/buffer.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <new>

namespace sluice {
namespace {

std::byte* align(void* address, std::size_t alignment) {
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  return static_cast<std::byte*>(address) + (round_up(number, alignment) - number);
}

}  // namespace

// Both kinds are over-allocated and aligned by hand: aligned_alloc bypasses malloc's per-thread caches, and mmap does
// not promise to start on a huge page.
Buffer::Buffer(std::size_t size) : size_(size) {
  if (size == 0) return;
  if (size > PTRDIFF_MAX) throw std::bad_alloc();
  if (size < kHugePage) {
    allocation_ = std::malloc(size + kAlignment - 1);
    if (allocation_ == nullptr) throw std::bad_alloc();
    data_ = align(allocation_, kAlignment);
    return;
  }
  allocation_ = mmap(nullptr, size + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (allocation_ == MAP_FAILED) throw std::bad_alloc();
  data_ = align(allocation_, kHugePage);
  madvise(allocation_, size + kHugePage, MADV_HUGEPAGE);
}

void Buffer::release() noexcept {
  if (size_ < kHugePage)
    std::free(allocation_);
  else
    munmap(allocation_, size_ + kHugePage);
}

SharedBytes::SharedBytes(Buffer buffer, std::size_t size) : bytes_(buffer.data(), size) {
  if (size > 0) owner_ = std::make_shared<const Buffer>(std::move(buffer));
}

bool operator==(const SharedBytes& a, const SharedBytes& b) {
  return a.size() == b.size() && (a.bytes_.data() == b.bytes_.data() || std::ranges::equal(a.bytes_, b.bytes_));
}

}  // namespace sluice
