#include "sluice/sql/operators/key_set.hpp"

#include <algorithm>
#include <limits>

#include "sluice/base/hash.hpp"
#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/columns/compare.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/functions/loops.hpp"

namespace sluice::sql {
namespace {

constexpr std::uint64_t kAlwaysDense = std::uint64_t{1} << 21U;
/// With wider gaps the bits would take more room than a hash table.
constexpr std::uint64_t kMostGap = 512;

template <class Visit>
decltype(auto) with_integers(const Vector& column, Visit visit) {
  switch (column.type.physical()) {
    case Physical::int8:
      return visit(column.values<std::int8_t>());
    case Physical::int16:
      return visit(column.values<std::int16_t>());
    case Physical::int32:
      return visit(column.values<std::int32_t>());
    default:
      return visit(column.values<std::int64_t>());
  }
}

std::uint64_t offset_of(std::int64_t key, std::uint64_t least) { return static_cast<std::uint64_t>(key) - least; }

template <class T>
std::size_t select_members(const T* keys, std::size_t size, const std::uint64_t* words, std::uint64_t least,
                           std::uint64_t span, std::uint32_t* rows) {
  std::size_t count = 0;
#pragma GCC unroll 4
  for (std::uint32_t row = 0; row < size; ++row) {
    const std::uint64_t offset = std::min(offset_of(keys[row], least), span);
    rows[count] = row;
    count += words[offset / 64] >> (offset % 64) & 1U;
  }
  return count;
}

template <class T>
void number_members(const T* keys, Selection rows, const std::uint64_t* words, const std::uint32_t* before,
                    std::uint64_t least, std::uint32_t* numbers) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::uint64_t offset = offset_of(keys[rows[i]], least);
    numbers[i] = before[offset / 64] + std::popcount(words[offset / 64] & ((std::uint64_t{1} << (offset % 64)) - 1));
  }
}

std::uint32_t count_bits(std::span<const std::uint64_t> words, std::uint32_t* before) {
  std::uint32_t total = 0;
  for (const std::uint64_t word : words) *before++ = std::exchange(total, total + std::popcount(word));
  return total;
}

std::size_t without_nulls(const Vector& keys, std::uint32_t* rows, std::size_t count) {
  if (keys.stored().nulls == nullptr) return count;
  return static_cast<std::size_t>(
      std::remove_if(rows, rows + count, [&keys](std::uint32_t row) { return keys.is_null(row); }) - rows);
}

std::uint64_t bloom_bits(std::uint64_t hash) {
  const auto bit = [hash](unsigned shift) { return std::uint64_t{1} << (hash >> shift & 63U); };
  return bit(12) | bit(18) | bit(24);
}

}  // namespace

std::optional<DenseKeys> DenseKeys::of(const Vector& keys) {
  if (keys.type.physical() > Physical::int64) return std::nullopt;
  const auto each_key = [&keys](auto visit) {
    with_integers(keys, [&](const auto* values) {
      for (std::size_t row = 0; row < keys.size; ++row)
        if (keys.nulls == nullptr || keys.nulls[row] == 0) visit(std::int64_t{values[row]});
    });
  };
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  std::int64_t greatest = std::numeric_limits<std::int64_t>::min();
  each_key([&](std::int64_t key) {
    least = std::min(least, key);
    greatest = std::max(greatest, key);
  });
  DenseKeys dense;
  if (least <= greatest) {
    dense.least_ = static_cast<std::uint64_t>(least);
    if (offset_of(greatest, dense.least_) > kAlwaysDense + kMostGap * keys.size) return std::nullopt;
    dense.span_ = offset_of(greatest, dense.least_) + 1;
  }
  const std::size_t words = dense.span_ / 64 + 1;
  dense.memory_ = allocate(dense.bytes());
  dense.words_ = static_cast<std::uint64_t*>(std::memset(dense.memory_.get(), 0, words * sizeof(std::uint64_t)));
  dense.before_ = reinterpret_cast<std::uint32_t*>(dense.words_ + words);
  each_key([bits = dense.words_, first = dense.least_](std::int64_t key) {
    bits[offset_of(key, first) / 64] |= std::uint64_t{1} << (offset_of(key, first) % 64);
  });
  dense.size_ = vectorised([&] { return count_bits({dense.words_, words}, dense.before_); });
  return dense;
}

std::size_t DenseKeys::select(const Vector& keys, std::uint32_t* rows) const {
  const auto members = [&](const auto* values) {
    return vectorised([&] { return select_members(values, keys.size, words_, least_, span_, rows); });
  };
  return without_nulls(keys, rows, with_integers(keys, members));
}

void DenseKeys::number(const Vector& keys, Selection rows, std::uint32_t* numbers) const {
  with_integers(keys, [&](const auto* values) {
    vectorised([&] { number_members(values, rows, words_, before_, least_, numbers); });
  });
}

KeySet::KeySet(const Vector& keys) : dense_(DenseKeys::of(keys)) {
  with_physical(keys.type.physical(), [&]<class T>(T) {
    if constexpr (!std::is_same_v<T, ListEntry>) {
      const T* const values = keys.values<T>();
      std::size_t first = 0;
      while (first < keys.size && keys.is_null(first)) ++first;
      if (first == keys.size) return;
      std::size_t least = first;
      std::size_t greatest = first;
      for (std::size_t row = first; row < keys.size; ++row) {
        if (keys.nulls != nullptr && keys.nulls[row] != 0) continue;
        if (sql_less(values[row], values[least])) least = row;
        if (sql_less(values[greatest], values[row])) greatest = row;
      }
      least_ = value_at(keys, least);
      greatest_ = value_at(keys, greatest);
    }
  });
  if (dense_) return;
  // With 12 bits a key, about 2% of other keys pass; a small set can afford more.
  bloom_.resize(std::max(keys.size / 5, std::min<std::size_t>(keys.size, 4096)) + 1);
  std::vector<std::uint64_t> hashes(keys.size);
  hash_rows(keys, hashes.data());
  for (const std::uint64_t hash : hashes) bloom_[scale_hash(hash, bloom_.size())] |= bloom_bits(hash);
}

std::size_t KeySet::select(const VectorPtr& keys, std::uint32_t* rows) const {
  if (dense_) return dense_->select(*flatten(keys), rows);
  const std::shared_ptr<void> memory = allocate(keys->size * sizeof(std::uint64_t));
  auto* const hashes = static_cast<std::uint64_t*>(memory.get());
  hash_rows(*keys, hashes);
  std::size_t count = 0;
  const auto words = static_cast<std::uint32_t>(bloom_.size());
  for (std::uint32_t row = 0, size = keys->size; row < size; ++row) {
    const std::uint64_t bits = bloom_bits(hashes[row]);
    rows[count] = row;
    count += (bloom_[scale_hash(hashes[row], words)] & bits) == bits ? 1 : 0;
  }
  return without_nulls(*keys, rows, count);
}

bool KeySet::overlaps(const Type& type, const Value& least, const Value& greatest) const {
  if (least_.is_null()) return false;
  if (type.is_float() || least.is_null() || greatest.is_null()) return true;
  if (compare(greatest, least_) < 0 || compare(least, greatest_) > 0) return false;
  std::uint32_t row = 0;
  return compare(least, greatest) != 0 || select(vector_of(type, {&least, 1}), &row) > 0;
}

}  // namespace sluice::sql
