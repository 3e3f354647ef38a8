// The content of a compressed file.
#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "sluice/io/buffer.hpp"
#include "sluice/io/codec.hpp"
#include "sluice/io/file_reader.hpp"

namespace sluice::io {

class CompressedReader {
 public:
  /// `reader` must outlive this.
  CompressedReader(const FileReader& reader, Compression compression);

  /// Behaves as a ByteSource. Throws FileError if the data is damaged or stops short.
  std::size_t read(std::span<char> out);

 private:
  [[noreturn]] void fail(std::string_view cause) const;

  const InputFile& file_;
  ByteSource source_;
  std::unique_ptr<Codec> codec_;
  AlignedBuffer buffer_{kPieceSize};
  std::string_view pending_;
  std::uint64_t fetched_ = 0;
};

}  // namespace sluice::io
