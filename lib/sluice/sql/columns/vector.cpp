#include "sluice/sql/columns/vector.hpp"

#include <algorithm>

#include "sluice/base/units.hpp"
#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/columns/padding.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

NewVector with_data(const Type& type, std::size_t size, std::size_t width) {
  auto vector = std::make_shared<Vector>();
  vector->type = type;
  vector->size = size;
  std::shared_ptr<void> memory = allocate(size * width + kVectorPadding);
  vector->data = memory.get();
  vector->borrowed = std::move(memory);
  return vector;
}

}  // namespace

std::uint8_t* Vector::writable_nulls() {
  if (own_nulls) return nulls;
  const std::size_t rows = is_constant() ? 1 : size;
  std::shared_ptr<void> memory = allocate(rows + kVectorPadding);
  if (nulls != nullptr)
    std::memcpy(memory.get(), nulls, rows);
  else
    std::memset(memory.get(), 0, rows);
  nulls = static_cast<std::uint8_t*>(memory.get());
  own_nulls = std::move(memory);
  return nulls;
}

void Vector::share_heaps(const Vector& other) {
  const auto& theirs = other.stored().heaps;
  if (theirs.size() > 2) {
    heaps.push_back(std::make_shared<const std::vector<std::shared_ptr<const void>>>(theirs));
    return;
  }
  for (const auto& heap : theirs)
    if (heaps.empty() || heaps.back() != heap) heaps.push_back(heap);
}

NewVector make_vector(const Type& type, std::size_t size) { return with_data(type, size, width_of(type.physical())); }

VectorPtr make_constant(const Type& type, const Value& value, std::size_t size) {
  return repeat(vector_of(type, {&value, 1}), 0, size);
}

VectorPtr repeat(const VectorPtr& vector, std::size_t row, std::size_t size) {
  if (vector->is_constant() && vector->size == size) return vector;
  const NewVector constant =
      alias(vector->is_constant() ? vector : slice(vector->is_flat() ? vector : vector->base, vector->place(row), 1));
  constant->encoding = Encoding::constant;
  constant->size = size;
  if (constant->nulls != nullptr && constant->nulls[0] == 0) constant->nulls = nullptr;
  return constant;
}

NewVector make_dictionary(VectorPtr base, std::size_t size) {
  NewVector vector = with_data(base->type, size, sizeof(std::uint32_t));
  vector->encoding = Encoding::dictionary;
  vector->base = std::move(base);
  return vector;
}

NewVector alias(const VectorPtr& vector) {
  auto copy = std::make_shared<Vector>();
  copy->type = vector->type;
  copy->encoding = vector->encoding;
  copy->size = vector->size;
  copy->data = vector->data;
  copy->nulls = vector->nulls;
  copy->children = vector->children;
  copy->base = vector->base;
  copy->borrowed = vector;
  if (!vector->heaps.empty()) copy->heaps.push_back(vector->heaps.size() == 1 ? vector->heaps.front() : vector);
  return copy;
}

void TextHeap::grow(std::size_t size) {
  if (size >= 2 * kGiB) fail("EXCEED_LIMIT_LENGTH", "a string would be longer than 2 GiB, which is the limit");
  block_ = std::clamp<std::size_t>(2 * block_, std::min(256 + 16 * vector_.size, 32 * kKiB), 256 * kKiB);
  left_ = std::max(size, block_ - kVectorPadding);
  std::shared_ptr<void> memory = allocate(left_ + kVectorPadding);
  next_ = static_cast<char*>(memory.get());
  vector_.heaps.push_back(std::move(memory));
}

}  // namespace sluice::sql
