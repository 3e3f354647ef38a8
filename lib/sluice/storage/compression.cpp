#include "sluice/storage/compression.hpp"

#include <zstd.h>

#include <string>

#include "sluice/base/error.hpp"

namespace sluice::storage {
namespace {

std::size_t checked(std::size_t result) {
  if (ZSTD_isError(result) != 0) throw InternalError(std::string("zstd: ") + ZSTD_getErrorName(result));
  return result;
}

}  // namespace

SharedBytes compress(ByteSpan bytes) {
  constexpr int kFastest = 1;
  Buffer buffer(ZSTD_compressBound(bytes.size()));
  const std::size_t size = checked(ZSTD_compress(buffer.data(), buffer.size(), bytes.data(), bytes.size(), kFastest));
  return {std::move(buffer), size};
}

SharedBytes decompress(ByteSpan compressed) {
  Buffer buffer(checked(ZSTD_getFrameContentSize(compressed.data(), compressed.size())));
  const std::size_t size = checked(ZSTD_decompress(buffer.data(), buffer.size(), compressed.data(), compressed.size()));
  return {std::move(buffer), size};
}

}  // namespace sluice::storage
