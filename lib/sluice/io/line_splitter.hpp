// Finds the lines in a stream of bytes that arrives in pieces.
#pragma once
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "sluice/base/function_ref.hpp"

namespace sluice::io {

using LineConsumer = FunctionRef<void(std::span<const std::string_view>)>;

/// Lines end at LF, CRLF or CR. The caller reads straight into space(), so only a line that straddles two pieces is
/// copied, and each byte is searched once however long its line is.
class LineSplitter {
 public:
  /// `consume`'s target must outlive the splitter. Once it has thrown, the splitter may only be destroyed.
  explicit LineSplitter(LineConsumer consume);

  /// Where to put the next piece. Invalidates earlier results.
  [[nodiscard]] std::span<char> space();

  /// Delivers the lines that end in the first `count` bytes of space().
  void add(std::size_t count);

  /// Delivers a last line that has no end, and gets ready for another stream.
  void finish();

 private:
  struct Free {
    void operator()(char* bytes) const { std::free(bytes); }
  };

  LineConsumer consume_;
  std::vector<std::string_view> batch_;
  std::unique_ptr<char, Free> buffer_;
  std::size_t capacity_ = 0;
  std::size_t unfinished_ = 0;  ///< length of the line so far, at the front of the buffer
  bool after_cr_ = false;       ///< the last piece ended in CR, so an LF that comes next belongs to it
};

}  // namespace sluice::io
