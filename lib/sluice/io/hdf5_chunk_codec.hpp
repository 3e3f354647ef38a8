// HDF5's common filters, done outside the library so that every slot can do them at once.
#pragma once
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "sluice/base/buffer.hpp"
#include "sluice/io/hdf5_library.hpp"

struct libdeflate_compressor;
struct libdeflate_decompressor;

namespace sluice::io {

/// For one thread.
class ChunkDecoder {
 public:
  /// Nothing if the dataset has a filter other than deflate, shuffle and Fletcher-32. Needs the lock.
  [[nodiscard]] static std::optional<ChunkDecoder> for_dataset(hid_t creation, std::size_t value_size);

  /// Room for a stored chunk of that size.
  [[nodiscard]] std::byte* input(std::size_t size);
  /// Turns the input into the chunk's `chunk_size` bytes, which it swaps into `chunk`. False if the input is not sound.
  /// `skipped` has a bit for each filter that this chunk did not pass through.
  [[nodiscard]] bool decode(unsigned skipped, std::size_t chunk_size, Buffer& chunk);

 private:
  ChunkDecoder(std::vector<H5Z_filter_t> filters, std::size_t value_size);

  std::vector<H5Z_filter_t> filters_;
  std::size_t value_size_;
  std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater_;
  Buffer input_;
  std::size_t size_ = 0;
};

/// Shuffles and deflates. For one thread.
class ChunkEncoder {
 public:
  explicit ChunkEncoder(int level);

  /// The result lasts until the next call.
  [[nodiscard]] ByteSpan encode(ByteSpan chunk, std::size_t value_size);

 private:
  std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> deflater_;
  Buffer shuffled_, deflated_;
};

}  // namespace sluice::io
