// gzip and zstd, in both directions, behind one streaming interface.
#pragma once
#include <memory>
#include <span>
#include <string_view>

#include "sluice/io/output.hpp"

namespace sluice::io {

class Codec {
 public:
  Codec() = default;
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  virtual ~Codec() = default;

  /// Takes bytes from the front of `in` and writes to the front of `out`, shrinking both. `last` tells a compressor
  /// that no input follows `in`. Returns whether the output so far is complete: a gzip member or zstd frame has ended.
  /// Throws Error with the library's reason.
  virtual bool step(std::string_view& in, std::span<char>& out, bool last) = 0;
};

/// `compression` is not Compression::none.
[[nodiscard]] std::unique_ptr<Codec> make_compressor(Compression compression);

/// Reads any number of members or frames in a row. `compression` is not Compression::none.
[[nodiscard]] std::unique_ptr<Codec> make_decompressor(Compression compression);

}  // namespace sluice::io
