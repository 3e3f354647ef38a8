#include "sluice/serial/stream.hpp"

#include <algorithm>

#include "sluice/base/error.hpp"

namespace sluice::serial {

void Writer::grow(std::size_t extra) {
  constexpr std::size_t kSlack = 128;  // so that a few bytes after one large value do not double the block
  const std::size_t used = size();
  Buffer larger(std::max(used + extra + kSlack, 2 * capacity()));
  if (used > 0) std::memcpy(larger.data(), buffer_.data(), used);
  buffer_ = std::move(larger);
  cursor_ = buffer_.data() + used;
  end_ = buffer_.data() + buffer_.size();
}

SharedBytes Writer::take() {
  state_.reset();
  const std::size_t used = size();
  cursor_ = end_ = nullptr;
  return {std::move(buffer_), used};
}

SharedBytes Reader::take_shared(std::size_t size) {
  const ByteSpan part = take(size);
  if (owner_ != nullptr) return owner_->slice(part);
  Writer copy;
  copy.write(part.data(), part.size());
  return copy.take();
}

void Reader::fail() { throw Error("a value was read past the end of its block: its codec reads more than it writes"); }

}  // namespace sluice::serial
