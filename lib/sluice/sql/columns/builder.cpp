#include "sluice/sql/columns/builder.hpp"

#include <algorithm>
#include <numeric>

#include "sluice/sql/columns/gather.hpp"
#include "sluice/sql/columns/padding.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

std::shared_ptr<void> grown(const void* old, std::size_t used, std::size_t bytes) {
  std::shared_ptr<void> memory = allocate(bytes + kVectorPadding);
  if (used > 0) std::memcpy(memory.get(), old, used);
  return memory;
}

}  // namespace

VectorBuilder::VectorBuilder(Type type, std::size_t expected_rows) : vector_(std::make_shared<Vector>()) {
  vector_->type = std::move(type);
  if (vector_->type.physical() == Physical::text) heap_ = std::make_unique<TextHeap>(*vector_);
  for (const Field& field : vector_->type.fields()) children_.emplace_back(field.type, expected_rows);
  reserve(std::max<std::size_t>(expected_rows, 1));
}

VectorBuilder::VectorBuilder(VectorBuilder&&) noexcept = default;
VectorBuilder& VectorBuilder::operator=(VectorBuilder&&) noexcept = default;
VectorBuilder::~VectorBuilder() = default;

std::size_t VectorBuilder::bytes() const {
  std::size_t total = capacity_ * (width_of(type().physical()) + (vector_->nulls != nullptr ? 1 : 0)) + text_bytes_;
  for (const VectorBuilder& each : children_) total += each.bytes();
  return total;
}

void VectorBuilder::reserve(std::size_t rows) {
  if (rows <= capacity_) return;
  if (rows >= kNoRow) fail("COLLECTION_SIZE_LIMIT_EXCEEDED", "a column would have more than 4 billion values at once");
  capacity_ = std::max(rows, 2 * capacity_);
  const std::size_t width = width_of(type().physical());
  std::shared_ptr<void> memory = grown(vector_->data, size() * width, capacity_ * width);
  vector_->data = memory.get();
  vector_->borrowed = std::move(memory);
  if (vector_->nulls == nullptr) return;
  memory = grown(vector_->nulls, size(), capacity_);
  vector_->nulls = static_cast<std::uint8_t*>(memory.get());
  vector_->own_nulls = std::move(memory);
  std::memset(vector_->nulls + size(), 0, capacity_ - size());
}

std::uint8_t* VectorBuilder::nulls() {
  if (vector_->nulls == nullptr) {
    const std::size_t rows = std::exchange(vector_->size, capacity_);
    vector_->writable_nulls();
    vector_->size = rows;
  }
  return vector_->nulls;
}

void VectorBuilder::add_null() {
  reserve(size() + 1);
  const std::size_t width = width_of(type().physical());
  std::memset(vector_->values<std::byte>() + size() * width, 0, width);
  if (type().is(TypeId::structure))
    for (VectorBuilder& each : children_) each.add_null();
  nulls()[size()] = 1;
  ++vector_->size;
}

void VectorBuilder::close_nested() {
  if (type().is(TypeId::structure)) {
    reserve(size() + 1);
    ++vector_->size;
    return;
  }
  const std::size_t first = std::exchange(closed_, child().size());
  add(ListEntry{static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(closed_ - first)});
}

void VectorBuilder::add_value(const Value& value) {
  if (value.is_null()) return add_null();
  if (type().is_nested()) {
    for (std::size_t i = 0; i < value.list().size(); ++i) children_[i % children_.size()].add_value(value.list()[i]);
    return close_nested();
  }
  with_physical(type().physical(), [&]<class T>(T) {
    if constexpr (std::is_same_v<T, Text>) {
      text_bytes_ += value.text().size();
      add_text(value.text());
    } else if constexpr (std::is_same_v<T, Interval>) {
      add(value.interval());
    } else if constexpr (std::is_floating_point_v<T>) {
      add(static_cast<T>(value.real()));
    } else if constexpr (!std::is_same_v<T, ListEntry>) {
      add(static_cast<T>(value.wide()));
    }
  });
}

void VectorBuilder::add_row(const Vector& from, std::size_t row) {
  const auto position = static_cast<std::uint32_t>(row);
  add_rows(from, {&position, 1});
}

void VectorBuilder::add_rows(const Vector& from, Selection rows) {
  std::vector<std::uint32_t> places;
  if (!from.is_flat()) {
    places.resize(rows.size());
    if (from.is_dictionary()) gather(from.data, sizeof(std::uint32_t), rows, places.data());
    rows = places;
  }
  const Vector& stored = from.stored();
  reserve(size() + rows.size());
  const Physical physical = type().physical();
  const std::size_t first = size();
  gather(stored.data, width_of(physical), rows, vector_->values<std::byte>() + first * width_of(physical));
  if (stored.nulls != nullptr) gather(stored.nulls, 1, rows, nulls() + first);
  vector_->size += rows.size();

  const auto is_null = [&](std::size_t row) { return stored.nulls != nullptr && vector_->nulls[row] != 0; };
  if (physical == Physical::text) {
    Text* const texts = vector_->values<Text>();
    for (std::size_t row = first; row < size(); ++row) {
      if (texts[row].is_inline()) continue;
      texts[row] = is_null(row) ? Text{} : heap_->add(texts[row].view());
      text_bytes_ += texts[row].size();
    }
  } else if (physical == Physical::structure) {
    for (std::size_t i = 0; i < children_.size(); ++i) children_[i].add_rows(*stored.children[i], rows);
  } else if (physical == Physical::list) {
    std::vector<std::uint32_t> elements;
    for (std::size_t row = first; row < size(); ++row) {
      ListEntry& entry = vector_->values<ListEntry>()[row];
      if (is_null(row)) entry.count = 0;
      const std::size_t before = elements.size();
      elements.resize(before + entry.count);
      std::iota(elements.data() + before, elements.data() + elements.size(), entry.first);
      entry.first = static_cast<std::uint32_t>(closed_ + before);
    }
    for (std::size_t i = 0; i < children_.size(); ++i) children_[i].add_rows(*stored.children[i], elements);
    closed_ += elements.size();
  }
}

void VectorBuilder::add_all(const Vector& from) {
  reserve(size() + from.size);
  if (from.is_flat() && !type().is_nested() && type().physical() != Physical::text) {
    const std::size_t width = width_of(type().physical());
    std::memcpy(vector_->values<std::byte>() + size() * width, from.data, from.size * width);
    if (from.nulls != nullptr) std::memcpy(nulls() + size(), from.nulls, from.size);
    vector_->size += from.size;
    return;
  }
  std::vector<std::uint32_t> rows(from.size);
  std::iota(rows.begin(), rows.end(), 0U);
  add_rows(from, rows);
}

const Vector& VectorBuilder::peek() {
  vector_->children.clear();
  for (VectorBuilder& each : children_) {
    (void)each.peek();
    vector_->children.push_back(each.vector_);
  }
  return *vector_;
}

VectorPtr VectorBuilder::finish() {
  (void)peek();
  VectorPtr made = vector_;
  *this = VectorBuilder(made->type);
  return made;
}

Value value_at(const Vector& vector, std::size_t row) {
  if (vector.is_null(row) || vector.type.is(TypeId::null)) return {};
  if (vector.type.is_nested()) {
    const ListEntry entry = vector.type.is(TypeId::structure)
                                ? ListEntry{static_cast<std::uint32_t>(vector.place(row)), 1}
                                : vector.at<ListEntry>(row);
    Value::List list;
    for (std::size_t at = entry.first; at < std::size_t{entry.first} + entry.count; ++at)
      for (const VectorPtr& child : vector.stored().children) list.push_back(value_at(*child, at));
    return Value::of_list(std::move(list));
  }
  return with_physical(vector.type.physical(), [&]<class T>(T) {
    const T& value = vector.at<T>(row);
    if constexpr (std::is_same_v<T, Text>)
      return Value::of_text(std::string(value.view()));
    else if constexpr (std::is_same_v<T, Interval>)
      return Value::of_interval(value);
    else if constexpr (std::is_floating_point_v<T>)
      return Value::of_real(value);
    else if constexpr (std::is_same_v<T, ListEntry>)
      return Value();
    else
      return Value::of_integer(value);
  });
}

VectorPtr vector_of(const Type& type, std::span<const Value> values) {
  VectorBuilder builder(type, values.size());
  for (const Value& value : values) builder.add_value(value);
  return builder.finish();
}

}  // namespace sluice::sql
