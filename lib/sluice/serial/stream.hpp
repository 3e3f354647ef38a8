// Writing bytes into a block, and reading them back.
#pragma once
#include <cstdint>
#include <cstring>
#include <memory>
#include <utility>

#include "sluice/base/buffer.hpp"

namespace sluice::serial {

/// State that a codec keeps for the length of one block, such as a Boost archive.
class BlockState {
 public:
  virtual ~BlockState() = default;
};

class Writer {
 public:
  Writer() = default;
  Writer(Writer&& other) noexcept { *this = std::move(other); }
  Writer& operator=(Writer&& other) noexcept {
    cursor_ = std::exchange(other.cursor_, nullptr);
    end_ = std::exchange(other.end_, nullptr);
    buffer_ = std::move(other.buffer_);
    state_ = std::move(other.state_);
    return *this;
  }
  ~Writer() = default;

  /// Makes room for `size` more bytes.
  void reserve(std::size_t size) {
    if (size > static_cast<std::size_t>(end_ - cursor_)) [[unlikely]]
      grow(size);
  }

  /// Appends `size` bytes for the caller to fill in.
  [[nodiscard]] std::byte* claim(std::size_t size) {
    reserve(size);
    return std::exchange(cursor_, cursor_ + size);
  }

  void write(const void* data, std::size_t size) {
    if (size > 0) std::memcpy(claim(size), data, size);
  }

  /// Seven bits a byte, so that short strings pay one byte for their length.
  void write_size(std::uint64_t size) {
    for (; size >= 0x80; size >>= 7U) *claim(1) = static_cast<std::byte>(size | 0x80U);
    *claim(1) = static_cast<std::byte>(size);
  }

  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(cursor_ - buffer_.data()); }
  [[nodiscard]] std::size_t capacity() const { return buffer_.size(); }
  [[nodiscard]] ByteSpan bytes() const { return {buffer_.data(), size()}; }
  [[nodiscard]] std::unique_ptr<BlockState>& state() { return state_; }

  /// Starts a new block in the same memory.
  void clear() {
    state_.reset();
    cursor_ = buffer_.data();
  }

  /// Ends the block and leaves the writer empty.
  [[nodiscard]] SharedBytes take();

 private:
  void grow(std::size_t extra);

  std::byte* cursor_ = nullptr;
  std::byte* end_ = nullptr;
  Buffer buffer_;
  std::unique_ptr<BlockState> state_;
};

/// Reads one block from its start. Reading past its end throws.
class Reader {
 public:
  explicit Reader(ByteSpan block) : rest_(block) {}
  /// `block` must outlive the reader.
  explicit Reader(const SharedBytes& block) : rest_(block.bytes()), owner_(&block) {}
  explicit Reader(SharedBytes&&) = delete;

  [[nodiscard]] ByteSpan take(std::size_t size) {
    if (size > rest_.size()) [[unlikely]]
      fail();
    return std::exchange(rest_, rest_.subspan(size)).first(size);
  }

  /// Shares the block's memory where the reader was given an owner, and copies otherwise.
  [[nodiscard]] SharedBytes take_shared(std::size_t size);

  void read(void* data, std::size_t size) {
    if (size > 0) std::memcpy(data, take(size).data(), size);
  }

  [[nodiscard]] std::uint64_t read_size() {
    std::uint64_t size = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<std::uint64_t>(take(1).front());
      size |= (byte & 0x7FU) << shift;
      if (byte < 0x80) return size;
    }
    fail();
  }

  [[nodiscard]] std::size_t remaining() const { return rest_.size(); }
  [[nodiscard]] bool done() const { return rest_.empty(); }
  [[nodiscard]] std::unique_ptr<BlockState>& state() { return state_; }

 private:
  [[noreturn]] static void fail();

  ByteSpan rest_;
  const SharedBytes* owner_ = nullptr;
  std::unique_ptr<BlockState> state_;
};

}  // namespace sluice::serial
