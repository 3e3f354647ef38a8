#include "sluice/sql/operators/partitioning.hpp"

#include <algorithm>

#include "sluice/base/hash.hpp"
#include "sluice/sql/columns/compare.hpp"

namespace sluice::sql {

void hash_keys(std::span<const VectorPtr> keys, std::size_t rows, std::uint64_t* hashes) {
  if (keys.empty()) std::fill_n(hashes, rows, 0);
  for (std::size_t i = 0; i < keys.size(); ++i) hash_rows(*keys[i], hashes, i > 0);
}

void bucket_of_rows(std::span<const VectorPtr> keys, std::size_t rows, std::uint32_t buckets, std::uint32_t* out) {
  const std::shared_ptr<void> memory = allocate(rows * sizeof(std::uint64_t));
  auto* const hashes = static_cast<std::uint64_t*>(memory.get());
  hash_keys(keys, rows, hashes);
  for (std::size_t row = 0; row < rows; ++row) out[row] = scale_hash(hashes[row], buckets);
}

}  // namespace sluice::sql
