// Fast compression of stored blocks.
#pragma once
#include "sluice/base/buffer.hpp"

namespace sluice::storage {

[[nodiscard]] SharedBytes compress(ByteSpan bytes);
[[nodiscard]] SharedBytes decompress(ByteSpan compressed);

}  // namespace sluice::storage
