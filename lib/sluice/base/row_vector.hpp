// A growable array for the engine's own rows.
#pragma once
#include <algorithm>
#include <cstring>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include "sluice/base/buffer.hpp"

namespace sluice {

/// Unlike std::vector it sits on huge pages when large, and is contiguous for bool too.
template <class T>
class RowVector {
  static_assert(alignof(T) <= Buffer::kAlignment, "Sluice: rows may be aligned to 64 bytes at most");

 public:
  RowVector() = default;
  RowVector(RowVector&& other) noexcept : buffer_(std::move(other.buffer_)), size_(std::exchange(other.size_, 0)) {}
  RowVector& operator=(RowVector&& other) noexcept {
    clear();
    buffer_ = std::move(other.buffer_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }
  ~RowVector() { clear(); }

  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(buffer_.data()); }
  [[nodiscard]] T* begin() const { return data(); }
  [[nodiscard]] T* end() const { return data() + size_; }
  [[nodiscard]] T& operator[](std::size_t index) const { return data()[index]; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::size_t allocated_bytes() const { return buffer_.size(); }
  [[nodiscard]] std::span<T> span() const { return {data(), size_}; }

  void reserve(std::size_t capacity) {
    if (capacity * sizeof(T) <= buffer_.size()) return;
    Buffer larger(capacity * sizeof(T));
    std::uninitialized_move_n(data(), size_, reinterpret_cast<T*>(larger.data()));
    std::destroy_n(data(), size_);
    buffer_ = std::move(larger);
  }

  /// Ensures room for `count` more rows, growing geometrically.
  void make_room(std::size_t count) {
    if ((size_ + count) * sizeof(T) > buffer_.size()) [[unlikely]]
      reserve(std::max(size_ + count, 2 * (buffer_.size() / sizeof(T))));
  }

  /// The arguments must not refer to this array's own rows.
  template <class... Args>
  T& emplace_back(Args&&... args) {
    make_room(1);
    T* const row = ::new (static_cast<void*>(end())) T(std::forward<Args>(args)...);
    ++size_;
    return *row;
  }

  void append(std::span<const T> rows) {
    make_room(rows.size());
    std::uninitialized_copy_n(rows.data(), rows.size(), end());
    size_ += rows.size();
  }

  /// Replaces the contents by `count` rows for the caller to fill in.
  void resize_for_overwrite(std::size_t count)
    requires std::is_trivially_destructible_v<T>
  {
    size_ = 0;
    make_room(count);
    size_ = count;
  }

  void clear() { std::destroy_n(data(), std::exchange(size_, 0)); }

 private:
  Buffer buffer_;
  std::size_t size_ = 0;
};

}  // namespace sluice
