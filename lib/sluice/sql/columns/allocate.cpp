// The pool behind allocate(). Each batch needs the same few blocks as the last, which are then still in the cache;
// malloc would hand them back to the system and fault them in again.
#include <array>
#include <bit>
#include <new>

#include "sluice/base/buffer.hpp"
#include "sluice/sql/columns/vector.hpp"

namespace sluice::sql {
namespace {

constexpr std::size_t kSmallest = 512;
constexpr std::size_t kLargest = kMiB + kMiB / 4;
constexpr std::size_t kMostKept = 4 * kMiB;

struct SizeClass {
  std::size_t index;
  std::size_t bytes;
};

/// Four to each power of two.
SizeClass class_of(std::size_t bytes) {
  const auto shift = static_cast<std::size_t>(std::bit_width(bytes - 1)) - 3;
  const std::size_t steps = ((bytes - 1) >> shift) + 1;
  return {shift * 4 + steps - 5, steps << shift};
}

thread_local bool pool_is_gone = false;

class Pool {
 public:
  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() {
    pool_is_gone = true;
    clear();
  }

  void* take(SizeClass size) {
    Link*& first = free_[size.index];
    if (first == nullptr) return ::operator new(size.bytes);
    kept_ -= size.bytes;
    return std::exchange(first, first->next);
  }

  void give(void* block, SizeClass size) {
    // What fills it by now may be of sizes that are no longer wanted.
    if (kept_ + size.bytes > kMostKept) clear();
    kept_ += size.bytes;
    free_[size.index] = ::new (block) Link{free_[size.index]};
  }

 private:
  struct Link {
    Link* next;
  };

  void clear() {
    for (Link*& first : free_)
      while (first != nullptr) ::operator delete(std::exchange(first, first->next));
    kept_ = 0;
  }

  std::array<Link*, 80> free_{};
  std::size_t kept_ = 0;
};

thread_local Pool pool;

}  // namespace

std::shared_ptr<void> allocate(std::size_t bytes) {
  if (bytes > kLargest) {
    const auto buffer = std::make_shared<Buffer>(bytes);
    return {buffer, buffer->data()};
  }
  if (bytes <= kSmallest || pool_is_gone)
    return std::make_shared_for_overwrite<Int128[]>(ceil_div(bytes, sizeof(Int128)));
  const SizeClass size = class_of(bytes);
  return {pool.take(size), [size](void* block) { pool_is_gone ? ::operator delete(block) : pool.give(block, size); }};
}

}  // namespace sluice::sql
