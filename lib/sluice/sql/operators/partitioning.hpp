// Which partition a row's keys belong to.
#pragma once
#include "sluice/sql/columns/vector.hpp"

namespace sluice::sql {

/// Of all the keys together; of no keys, zero.
void hash_keys(std::span<const VectorPtr> keys, std::size_t rows, std::uint64_t* hashes);

/// The partition that a hash exchange with that many gives each row. Bucketed tables are laid out by it.
void bucket_of_rows(std::span<const VectorPtr> keys, std::size_t rows, std::uint32_t buckets, std::uint32_t* out);

}  // namespace sluice::sql
