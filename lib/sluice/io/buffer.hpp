// The buffers that reading and writing go through.
#pragma once
#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <new>
#include <string_view>
#include <utility>

#include "sluice/base/units.hpp"

namespace sluice::io {

/// Large enough to hide the cost of a system call, small enough to be still in the L2 cache when it is used.
inline constexpr std::size_t kPieceSize = 256 * kKiB;

/// Uninitialised bytes that start on a cache line.
class AlignedBuffer {
 public:
  explicit AlignedBuffer(std::size_t size) : bytes_(static_cast<std::byte*>(::operator new(size, kAlignment))) {}

  [[nodiscard]] std::byte* data() const { return bytes_.get(); }
  [[nodiscard]] char* chars() const { return reinterpret_cast<char*>(data()); }

 private:
  static constexpr std::align_val_t kAlignment{64};
  struct Free {
    void operator()(std::byte* bytes) const { ::operator delete(bytes, kAlignment); }
  };
  std::unique_ptr<std::byte, Free> bytes_;
};

using ByteSink = std::function<void(std::string_view)>;

/// Gathers small writes into pieces. Large ones go to the sink without a copy.
class WriteBuffer {
 public:
  explicit WriteBuffer(ByteSink sink) : sink_(std::move(sink)) {}

  void write(std::string_view bytes) {
    if (bytes.size() >= kPieceSize - used_) {
      flush();
      if (bytes.size() >= kPieceSize / 2) return sink_(bytes);
    }
    std::copy(bytes.begin(), bytes.end(), buffer_.chars() + used_);
    used_ += bytes.size();
  }

  void flush() {
    if (used_ > 0) sink_({buffer_.chars(), std::exchange(used_, 0)});
  }

 private:
  ByteSink sink_;
  AlignedBuffer buffer_{kPieceSize};
  std::size_t used_ = 0;
};

}  // namespace sluice::io
