#include "sluice/io/hdf5_layout.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "sluice/base/error.hpp"
#include "sluice/base/units.hpp"
#include "sluice/io/hdf5_type.hpp"

namespace sluice::io {
namespace {
using Kind = RecordType::Kind;

bool holds(const RecordType& type, Kind kind) {
  return type.kind == kind ||
         std::ranges::any_of(type.parts, [kind](const RecordType& part) { return holds(part, kind); });
}

void encode_values(const RecordType& type, Source from, Target to, std::size_t count, std::pmr::memory_resource& heap) {
  const std::size_t inner = type.is_sequence() ? stored_size(type.element()) : 0;
  if (type.kind == Kind::compound) {
    for (const RecordType& member : type.parts) {
      encode_values(member, from.at(member.offset), to, count, heap);
      to = to.at(stored_size(member));
    }
  } else if (type.kind == Kind::array && from.stride == type.size && to.stride == type.count * inner) {
    encode_values(type.element(), {from.first, type.element().size}, {to.first, inner}, count * type.count, heap);
  } else if (type.kind == Kind::array) {
    for (std::size_t i = 0; i < type.count; ++i)
      encode_values(type.element(), from.at(i * type.element().size), to.at(i * inner), count, heap);
  } else if (type.kind == Kind::vector) {
    for (std::size_t i = 0; i < count; ++i) {
      const auto [first, length] = type.elements(from[i]);
      const hvl_t sequence{length, heap.allocate(std::max<std::size_t>(1, length * inner))};
      encode_values(type.element(), {first, type.element().size}, {static_cast<std::byte*>(sequence.p), inner}, length,
                    heap);
      std::memcpy(to[i], &sequence, sizeof sequence);
    }
  } else if (type.kind == Kind::string) {
    for (std::size_t i = 0; i < count; ++i) {
      const auto& text = *reinterpret_cast<const std::string*>(from[i]);
      if (text.contains('\0'))
        throw UsageError(
            fmt::format("an HDF5 string ends at a zero byte, and one that starts with '{:.40}' has one; write it as a "
                        "vector of bytes",
                        text.c_str()));
      const char* const characters = text.c_str();
      std::memcpy(to[i], static_cast<const void*>(&characters), sizeof characters);
    }
  } else {
    copy_values(from, to, count, type.size);
  }
}

}  // namespace

std::size_t stored_size(const RecordType& type) {
  if (type.kind == Kind::string) return sizeof(char*);
  if (type.kind == Kind::vector) return sizeof(hvl_t);
  std::size_t parts = 0;
  for (const RecordType& part : type.parts) parts += stored_size(part);
  return type.kind == Kind::array ? type.count * parts : type.kind == Kind::compound ? parts : type.size;
}

OutputColumn::OutputColumn(std::string path, const RecordType& row, std::vector<std::uint64_t> shape)
    : name(std::move(path)), type(&row), value(&row) {
  if (holds(row, Kind::optional))
    throw UsageError(
        fmt::format("{}: HDF5 has no optional values; map them to a NaN or a mark of your own first", name));
  const bool filled = !shape.empty() && row.kind == Kind::vector;
  if (filled) value = &row.element();
  for (; value->kind == Kind::array; value = &value->element()) row_shape.push_back(value->count);
  if (!shape.empty() && !filled && product(shape) != product(row_shape))
    throw UsageError(
        fmt::format("{}: its rows have {} value(s), which do not make the shape {}", name, product(row_shape), shape));
  if (!shape.empty()) row_shape = std::move(shape);
  row_bytes = product(row_shape) * stored_size(*value);
  has_heap = holds(*value, Kind::string) || holds(*value, Kind::vector);
}

void OutputColumn::encode(Source records, std::size_t count, std::byte* out, std::pmr::memory_resource& heap) const {
  records = records.at(offset);
  if (type->kind != Kind::vector || type == value) return encode_values(*type, records, {out, row_bytes}, count, heap);
  const RecordType& element = type->element();
  for (std::size_t i = 0; i < count; ++i) {
    const auto [first, length] = type->elements(records[i]);
    if (length * stored_size(element) != row_bytes)
      throw UsageError(
          fmt::format("{}: a row has {} element(s), which do not make the shape {}", name, length, row_shape));
    encode_values(element, {first, element.size}, {out + i * row_bytes, stored_size(element)}, length, heap);
  }
}

std::vector<OutputColumn> lay_out(const std::string& name, const RecordType& type, const Hdf5Output& output,
                                  std::uint64_t rows) {
  if (output.gzip < 0 || output.gzip > 9)
    throw UsageError(fmt::format("{}: gzip is a level from 0 to 9, not {}", name, output.gzip));
  if (output.as_group && (type.kind != Kind::compound || !output.row_shape.empty()))
    throw UsageError(fmt::format("{}: as_group needs rows that are structs, and no row_shape", name));
  std::vector<OutputColumn> columns;
  if (!output.as_group) columns.emplace_back(name, type, output.row_shape);
  for (const RecordType& member : output.as_group ? std::span(type.parts) : std::span<const RecordType>())
    columns.emplace_back(name + '/' + member.name, member, Extents()).offset = member.offset;
  for (OutputColumn& column : columns) {
    if (column.row_bytes == 0) throw UsageError(column.name + ": its rows have no values");
    column.chunk_rows = std::clamp<std::uint64_t>(output.chunk_rows > 0 ? output.chunk_rows : kMiB / column.row_bytes,
                                                  1, std::max<std::uint64_t>(rows, 1));
  }
  return columns;
}

}  // namespace sluice::io
