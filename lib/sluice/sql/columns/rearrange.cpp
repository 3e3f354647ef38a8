#include "sluice/sql/columns/rearrange.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/columns/gather.hpp"

namespace sluice::sql {
namespace {

/// Of the rows as they are stored, so a constant has one.
NewVector take_stored(const VectorPtr& from, Selection rows) {
  NewVector out = make_vector(from->type, rows.size());
  gather(from->data, width_of(from->type.physical()), rows, out->data);
  if (from->nulls != nullptr) gather(from->nulls, 1, rows, out->writable_nulls());
  if (!from->heaps.empty()) out->heaps.push_back(from->heaps.size() == 1 ? from->heaps.front() : from);
  out->children = from->children;
  if (from->type.is(TypeId::structure))
    for (VectorPtr& child : out->children) child = take_stored(child, rows);
  return out;
}

template <class Change>
Batch each_column(const Batch& batch, std::size_t rows, Change change) {
  Batch out{{}, rows};
  out.columns.reserve(batch.columns.size());
  for (const VectorPtr& column : batch.columns) out.columns.push_back(change(column));
  return out;
}

/// Beyond the widths of the rows themselves.
std::size_t bytes_behind(const Vector& vector, std::size_t first, std::size_t count) {
  const Physical physical = vector.type.physical();
  std::size_t bytes = 0;
  if (physical == Physical::text) {
    const Vector& stored = vector.stored();
    if (stored.heaps.empty()) return 0;
    if (vector.is_dictionary() && stored.size < count / 4 && bytes_behind(stored, 0, stored.size) == 0) return 0;
    for (std::size_t row = first; row < first + count; ++row) {
      const std::size_t size = vector.at<Text>(row).size();
      bytes += size > Text::kInline ? size : 0;
    }
  } else if (vector.type.is_nested()) {
    for (std::size_t row = first; row < first + count; ++row) {
      const ListEntry entry = physical == Physical::list ? vector.at<ListEntry>(row)
                                                         : ListEntry{static_cast<std::uint32_t>(vector.place(row)), 1};
      for (const VectorPtr& child : vector.stored().children)
        bytes += entry.count * width_of(child->type.physical()) + bytes_behind(*child, entry.first, entry.count);
    }
  }
  return bytes;
}

}  // namespace

VectorPtr flatten(const VectorPtr& vector) {
  if (vector->is_flat()) return vector;
  if (vector->is_dictionary()) return take_stored(vector->base, {vector->values<std::uint32_t>(), vector->size});
  return take_stored(vector, std::vector<std::uint32_t>(vector->size));
}

VectorPtr without_dictionary(const VectorPtr& vector) { return vector->is_dictionary() ? flatten(vector) : vector; }

VectorPtr take(const VectorPtr& vector, Selection rows) {
  if (vector->is_constant()) return repeat(vector, 0, rows.size());
  if (vector->is_flat()) return take_stored(vector, rows);
  NewVector out = make_dictionary(vector->base, rows.size());
  gather(vector->data, sizeof(std::uint32_t), rows, out->data);
  return out;
}

Batch take(const Batch& batch, Selection rows) {
  return each_column(batch, rows.size(), [rows](const VectorPtr& column) { return take(column, rows); });
}

VectorPtr take_or_null(const VectorPtr& vector, Selection rows) {
  if (vector->size == 0) return flatten(make_constant(vector->type, {}, rows.size()));
  std::vector<std::uint32_t> places(rows.size());
  bool any_missing = false;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    any_missing |= rows[i] == kNoRow;
    places[i] = static_cast<std::uint32_t>(vector->place(rows[i] == kNoRow ? 0 : rows[i]));
  }
  NewVector out = take_stored(vector->is_dictionary() ? vector->base : vector, places);
  if (!any_missing) return out;
  std::uint8_t* const nulls = out->writable_nulls();
  for (std::size_t i = 0; i < rows.size(); ++i) nulls[i] |= rows[i] == kNoRow ? 1U : 0U;
  return out;
}

VectorPtr slice(const VectorPtr& vector, std::size_t first, std::size_t count) {
  if (first == 0 && count == vector->size) return vector;
  NewVector out = alias(vector);
  out->size = count;
  if (vector->is_constant()) return out;
  const std::size_t width = vector->is_flat() ? width_of(vector->type.physical()) : sizeof(std::uint32_t);
  out->data = out->values<std::byte>() + first * width;
  if (out->nulls != nullptr) out->nulls += first;
  if (vector->type.is(TypeId::structure))
    for (VectorPtr& child : out->children) child = slice(child, first, count);
  return out;
}

Batch slice(const Batch& batch, std::size_t first, std::size_t count) {
  return each_column(batch, count, [=](const VectorPtr& column) { return slice(column, first, count); });
}

VectorPtr concatenate(const Type& type, std::span<const VectorPtr> parts) {
  if (parts.size() == 1) return flatten(parts.front());
  std::size_t size = 0;
  for (const VectorPtr& part : parts) size += part->size;
  if (type.is_nested()) {
    VectorBuilder builder(type, size);
    for (const VectorPtr& part : parts) builder.add_all(*part);
    return builder.finish();
  }
  NewVector out = make_vector(type, size);
  const std::size_t width = width_of(type.physical());
  std::size_t at = 0;
  for (const VectorPtr& each : parts) {
    const VectorPtr part = flatten(each);
    std::memcpy(out->values<std::byte>() + at * width, part->data, part->size * width);
    if (part->nulls != nullptr) std::memcpy(out->writable_nulls() + at, part->nulls, part->size);
    out->share_heaps(*part);
    at += part->size;
  }
  return out;
}

Batch concatenate(std::span<const Batch> batches) {
  Batch out;
  for (const Batch& batch : batches) out.rows += batch.rows;
  std::vector<VectorPtr> parts(batches.size());
  for (std::size_t column = 0; column < batches.front().columns.size(); ++column) {
    std::ranges::transform(batches, parts.begin(), [column](const Batch& batch) { return batch.columns[column]; });
    out.columns.push_back(concatenate(parts.front()->type, parts));
  }
  return out;
}

VectorPtr compact(const VectorPtr& vector) {
  VectorBuilder builder(vector->type, vector->size);
  builder.add_all(*vector);
  return builder.finish();
}

Batch compact(const Batch& batch) {
  return each_column(batch, batch.rows, [](const VectorPtr& column) { return compact(column); });
}

std::size_t bytes_of(const Vector& vector) {
  return vector.size * (width_of(vector.type.physical()) + (vector.stored().nulls != nullptr ? 1 : 0)) +
         bytes_behind(vector, 0, vector.size);
}

std::size_t bytes_of(const Batch& batch) {
  std::size_t bytes = 0;
  for (const VectorPtr& column : batch.columns) bytes += bytes_of(*column);
  return bytes;
}

std::size_t select_true(const Vector& condition, std::uint32_t* out) {
  const std::size_t size = condition.size;
  if (size == 0) return 0;
  if (condition.is_constant()) {
    if (condition.is_null(0) || condition.at<std::int8_t>(0) == 0) return 0;
    std::iota(out, out + size, 0U);
    return size;
  }
  const Vector& stored = condition.stored();
  if (condition.is_flat() && stored.nulls == nullptr) return select_flagged(stored.values<std::uint8_t>(), size, out);
  const std::shared_ptr<void> memory = allocate(2 * size);
  auto* const flags = static_cast<std::uint8_t*>(memory.get());
  const auto* values = stored.values<std::uint8_t>();
  const std::uint8_t* nulls = stored.nulls;
  if (condition.is_dictionary()) {
    const Selection places(condition.values<std::uint32_t>(), size);
    gather(values, 1, places, flags);
    if (nulls == nullptr) return select_flagged(flags, size, out);
    gather(nulls, 1, places, flags + size);
    values = flags;
    nulls = flags + size;
  }
  for (std::size_t row = 0; row < size; ++row) flags[row] = values[row] & (nulls[row] ^ 1U);
  return select_flagged(flags, size, out);
}

Selection all_rows(std::size_t count) {
  // Nearly all requests are served from memory that never moves.
  static const std::vector<std::uint32_t> usual = [] {
    std::vector<std::uint32_t> rows(16 * kBatchRows);
    std::iota(rows.begin(), rows.end(), 0U);
    return rows;
  }();
  if (count <= usual.size()) return {usual.data(), count};
  // The shorter ones are kept, as a caller further up may still be reading one.
  thread_local std::vector<std::vector<std::uint32_t>> many;
  if (many.empty() || many.back().size() < count) {
    std::vector<std::uint32_t>& rows = many.emplace_back(std::bit_ceil(count));
    std::iota(rows.begin(), rows.end(), 0U);
  }
  return {many.back().data(), count};
}

}  // namespace sluice::sql
