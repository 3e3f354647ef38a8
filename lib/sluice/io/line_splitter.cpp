#include "sluice/io/line_splitter.hpp"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "sluice/io/buffer.hpp"

namespace sluice::io {
namespace {
constexpr std::size_t kBatchLines = 1024;

const char* find_or_end(const char* from, const char* end, char byte) {
  const void* found = std::memchr(from, byte, static_cast<std::size_t>(end - from));
  return found != nullptr ? static_cast<const char*>(found) : end;
}
}  // namespace

LineSplitter::LineSplitter(LineConsumer consume) : consume_(consume), batch_(kBatchLines) {}

std::span<char> LineSplitter::space() {
  if (capacity_ < unfinished_ + kPieceSize) {
    // realloc moves a large block by remapping its pages, so a huge line is never held twice.
    const std::size_t capacity = 2 * unfinished_ + kPieceSize + kPieceSize / 8;
    char* const old = buffer_.release();
    void* const grown = std::realloc(old, capacity);
    buffer_.reset(grown != nullptr ? static_cast<char*>(grown) : old);
    if (grown == nullptr) throw std::bad_alloc();
    capacity_ = capacity;
  }
  return {buffer_.get() + unfinished_, kPieceSize};
}

void LineSplitter::add(std::size_t count) {
  if (count == 0) return;
  const char* line = buffer_.get();
  const char* piece = line + unfinished_;
  const char* const end = piece + count;
  if (std::exchange(after_cr_, end[-1] == '\r') && *piece == '\n') line = ++piece;

  // Each search is repeated only once its result has been passed, so text without CRs pays for one a piece.
  const char* lf = find_or_end(piece, end, '\n');
  const char* cr = find_or_end(piece, end, '\r');
  std::size_t lines = 0;
  for (const char* stop = std::min(lf, cr); stop != end; stop = std::min(lf, cr)) {
    batch_[lines++] = {line, stop};
    line = stop + 1;
    if (stop == cr) {
      if (line == lf && lf != end) ++line;
      cr = find_or_end(line, end, '\r');
    }
    if (lf < line) lf = find_or_end(line, end, '\n');
    if (lines == kBatchLines) consume_({batch_.data(), std::exchange(lines, 0)});
  }
  if (lines > 0) consume_({batch_.data(), lines});

  unfinished_ = static_cast<std::size_t>(end - line);
  if (line != buffer_.get()) std::memmove(buffer_.get(), line, unfinished_);
}

void LineSplitter::finish() {
  after_cr_ = false;
  const std::string_view last(buffer_.get(), std::exchange(unfinished_, 0));
  if (!last.empty()) consume_({&last, 1});
}

}  // namespace sluice::io
