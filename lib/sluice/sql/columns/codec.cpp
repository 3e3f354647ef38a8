// A column is a byte that says if it has nulls, those nulls, and its values. Null rows are zeros, and no address is
// written, so equal rows give equal bytes. A column of strings is its Texts and then the long strings' bytes; one of
// lists is their lengths and then the columns of their elements. Checkpoints hold these bytes.
#include "sluice/sql/columns/codec.hpp"

#include <algorithm>
#include <numeric>

#include "sluice/sql/columns/gather.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/columns/row_codec.hpp"

namespace sluice::sql {
namespace {

void write_texts(serial::Writer& writer, const Vector& stored, Selection rows) {
  const Text* const texts = stored.values<Text>();
  std::byte* out = writer.claim(rows.size() * sizeof(Text));
  std::size_t long_bytes = 0;
  for (const std::uint32_t row : rows) {
    Text text = stored.nulls != nullptr && stored.nulls[row] != 0 ? Text{} : texts[row];
    if (!text.is_inline()) {
      long_bytes += text.size();
      text.point_at(nullptr);
    }
    std::memcpy(std::exchange(out, out + sizeof text), &text, sizeof text);
  }
  writer.write_size(long_bytes);
  if (long_bytes == 0) return;
  out = writer.claim(long_bytes);
  for (const std::uint32_t row : rows) {
    const Text& text = texts[row];
    if (text.is_inline() || (stored.nulls != nullptr && stored.nulls[row] != 0)) continue;
    std::memcpy(std::exchange(out, out + text.size()), text.view().data(), text.size());
  }
}

void write_stored(serial::Writer& writer, const Vector& stored, Selection rows);

void write_lists(serial::Writer& writer, const Vector& stored, Selection rows) {
  std::vector<std::uint32_t> elements;
  for (const std::uint32_t row : rows) {
    const ListEntry entry =
        stored.nulls != nullptr && stored.nulls[row] != 0 ? ListEntry{} : stored.values<ListEntry>()[row];
    writer.write_size(entry.count);
    elements.resize(elements.size() + entry.count);
    std::iota(elements.end() - entry.count, elements.end(), entry.first);
  }
  for (const VectorPtr& child : stored.children) write_stored(writer, *child, elements);
}

void write_stored(serial::Writer& writer, const Vector& stored, Selection rows) {
  const bool has_nulls = stored.nulls != nullptr &&
                         std::ranges::any_of(rows, [&stored](std::uint32_t row) { return stored.nulls[row] != 0; });
  *writer.claim(1) = static_cast<std::byte>(has_nulls);
  if (has_nulls) gather(stored.nulls, 1, rows, writer.claim(rows.size()));
  const Physical physical = stored.type.physical();
  if (physical == Physical::text) return write_texts(writer, stored, rows);
  if (physical == Physical::list) return write_lists(writer, stored, rows);
  if (physical == Physical::structure) {
    for (const VectorPtr& child : stored.children) write_stored(writer, *child, rows);
    return;
  }
  const std::size_t width = width_of(physical);
  std::byte* const out = writer.claim(rows.size() * width);
  gather(stored.data, width, rows, out);
  for (std::size_t i = 0; has_nulls && i < rows.size(); ++i)
    if (stored.nulls[rows[i]] != 0) std::memset(out + i * width, 0, width);
}

}  // namespace

void write_rows(serial::Writer& writer, const Batch& batch, Selection rows) {
  std::vector<std::uint32_t> places;
  for (const VectorPtr& column : batch.columns) {
    if (!column->is_flat()) places.assign(rows.size(), 0);
    if (column->is_dictionary()) gather(column->data, sizeof(std::uint32_t), rows, places.data());
    write_stored(writer, column->stored(), column->is_flat() ? rows : Selection(places));
  }
}

void write_columns(serial::Writer& writer, const Batch& batch) { write_rows(writer, batch, all_rows(batch.rows)); }

ColumnReader::ColumnReader(const Type& type, std::size_t capacity)
    : vector_(make_vector(type, capacity)), heap_(*vector_), capacity_(capacity) {
  for (const Field& field : type.fields()) children_.push_back(std::make_unique<ColumnReader>(field.type, capacity));
}

void ColumnReader::read(serial::Reader& reader, std::size_t rows) {
  const Physical physical = vector_->type.physical();
  const std::size_t width = width_of(physical);
  if (size_ + rows > capacity_) {
    capacity_ = std::max(size_ + rows, 2 * capacity_);
    const NewVector larger = make_vector(vector_->type, capacity_);
    std::memcpy(larger->data, vector_->data, size_ * width);
    if (vector_->nulls != nullptr) std::memcpy(larger->writable_nulls(), vector_->nulls, size_);
    larger->heaps = std::move(vector_->heaps);
    *vector_ = std::move(*larger);
  }
  const std::size_t first = std::exchange(size_, size_ + rows);
  if (reader.take(1).front() != std::byte{0}) reader.read(vector_->writable_nulls() + first, rows);
  if (physical == Physical::list) {
    std::uint32_t next = children_.front()->size_;
    for (std::size_t row = first; row < size_; ++row) {
      const auto count = static_cast<std::uint32_t>(reader.read_size());
      vector_->values<ListEntry>()[row] = {std::exchange(next, next + count), count};
    }
    rows = next - children_.front()->size_;
  } else {
    reader.read(vector_->values<std::byte>() + first * width, rows * width);
  }
  for (const auto& child : children_) child->read(reader, rows);
  if (physical != Physical::text) return;
  const std::size_t long_bytes = reader.read_size();
  if (long_bytes == 0) return;
  char* bytes = heap_.claim(long_bytes);
  reader.read(bytes, long_bytes);
  for (Text& text : std::span(vector_->values<Text>() + first, rows))
    if (!text.is_inline()) text.point_at(std::exchange(bytes, bytes + text.size()));
}

VectorPtr ColumnReader::finish() {
  vector_->size = size_;
  for (const auto& child : children_) vector_->children.push_back(child->finish());
  return vector_;
}

Batch read_columns(serial::Reader& reader, std::span<const Type> types, std::size_t rows) {
  Batch batch{{}, rows};
  for (const Type& type : types) {
    ColumnReader column(type, rows);
    column.read(reader, rows);
    batch.columns.push_back(column.finish());
  }
  return batch;
}

}  // namespace sluice::sql

namespace sluice {

using sql::Type;
using sql::TypeId;

void Codec<Type>::encode(serial::Writer& writer, const Type& type) {
  serial::encode(writer, std::array{static_cast<std::uint8_t>(type.id()), static_cast<std::uint8_t>(type.precision()),
                                    static_cast<std::uint8_t>(type.scale())});
  if (type.is_nested()) serial::encode(writer, sql::Schema(type.fields().begin(), type.fields().end()));
}

void Codec<Type>::decode(serial::Reader& reader, Type& type) {
  const auto [id, first, second] = serial::decode<std::array<std::uint8_t, 3>>(reader);
  type = static_cast<TypeId>(id);
  if (type.is(TypeId::decimal)) type = Type::decimal(first, second);
  if (type.is_ansi_interval())
    type = Type::interval(static_cast<sql::IntervalUnit>(first), static_cast<sql::IntervalUnit>(second));
  if (!type.is_nested()) return;
  auto fields = serial::decode<sql::Schema>(reader);
  type = type.is(TypeId::array) ? Type::array(fields[0].type, fields[0].nullable)
         : type.is(TypeId::map) ? Type::map(fields[0].type, fields[1].type, fields[1].nullable)
                                : Type::structure(std::move(fields));
}

void Codec<sql::Value>::encode(serial::Writer& writer, const sql::Value& value) {
  serial::encode(writer, value.held());
}

void Codec<sql::Value>::decode(serial::Reader& reader, sql::Value& value) {
  value = sql::Value(serial::decode<sql::Value::Held>(reader));
}

void Codec<sql::Batch>::encode(serial::Writer& writer, const sql::Batch& batch) {
  writer.write_size(batch.rows);
  writer.write_size(batch.columns.size());
  for (const sql::VectorPtr& column : batch.columns) serial::encode(writer, column->type);
  write_columns(writer, batch);
}

void Codec<sql::Batch>::decode(serial::Reader& reader, sql::Batch& batch) {
  const std::size_t rows = reader.read_size();
  batch = read_columns(reader, serial::decode<std::vector<Type>>(reader), rows);
}

}  // namespace sluice
