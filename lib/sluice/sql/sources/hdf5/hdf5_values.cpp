#include "sluice/sql/sources/hdf5/hdf5_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "sluice/io/hdf5_layout.hpp"

namespace sluice::sql {
namespace {
using Stored = io::StoredType::Kind;
using Record = io::RecordType::Kind;

constexpr int kDigitsOfUnsigned = 20;

bool is_unsigned_bigint(const Type& type) { return type == Type::decimal(kDigitsOfUnsigned, 0); }

/// Of a boolean, a number or a string.
std::optional<io::RecordType> simple_record(const Type& type) {
  const std::size_t size = width_of(type.physical());
  if (type.is(TypeId::string)) return io::RecordType{.kind = Record::string, .size = sizeof(std::string)};
  if (type.is(TypeId::boolean)) return io::RecordType{.kind = Record::boolean, .size = size};
  if (type.is_integer()) return io::RecordType{.size = size, .number = io::integer_of(size, true)};
  if (type.is_float()) return io::RecordType{.size = size, .number = size == 4 ? io::Number::f32 : io::Number::f64};
  if (is_unsigned_bigint(type)) return io::RecordType{.size = sizeof(std::uint64_t), .number = io::Number::u64};
  return std::nullopt;
}

[[noreturn]] void fail_types(const io::StoredType& stored, const Type& type) {
  throw io::Hdf5Error(fmt::format("it is {}, which cannot be read as {}", stored.describe(), type.sql()));
}

VectorPtr decode_array(const io::StoredType& stored, const Type& type, io::Source from, std::size_t count) {
  const bool is_ragged = stored.extents.empty();
  if (is_ragged && stored.kind != Stored::sequence) fail_types(stored, type);
  io::StoredType element = is_ragged ? stored.parts.front() : stored;
  if (!is_ragged) element.extents.erase(element.extents.begin());
  const std::size_t size = element.whole_size();
  const bool is_packed = !is_ragged && from.stride == stored.whole_size();

  const NewVector vector = make_vector(type, count);
  std::vector<std::byte> packed;
  std::uint64_t total = 0;
  for (std::size_t row = 0; row < count; ++row) {
    hvl_t elements{is_ragged ? 0 : stored.extents.front(), nullptr};
    if (is_ragged) std::memcpy(&elements, from[row], sizeof elements);
    if (total + elements.len > INT32_MAX) throw io::Hdf5Error("a row has more than 2 billion values");
    const std::byte* const first = is_ragged ? static_cast<const std::byte*>(elements.p) : from[row];
    if (!is_packed) packed.insert(packed.end(), first, first + elements.len * size);
    vector->values<ListEntry>()[row] = {static_cast<std::uint32_t>(total), static_cast<std::uint32_t>(elements.len)};
    total += elements.len;
  }
  vector->children = {decode_hdf5(element, type.child(), {is_packed ? from.first : packed.data(), size}, total)};
  return vector;
}

VectorPtr decode_struct(const io::StoredType& stored, const Type& type, io::Source from, std::size_t count) {
  if (stored.kind != Stored::compound || !stored.extents.empty()) fail_types(stored, type);
  const NewVector vector = make_vector(type, count);
  for (const Field& field : type.fields()) {
    const auto member = std::ranges::find(stored.parts, field.name, &io::StoredType::name);
    if (member == stored.parts.end()) fail_types(stored, type);
    vector->children.push_back(decode_hdf5(*member, field.type, from.at(member->offset), count));
  }
  return vector;
}

void encode_array(const io::RecordType& record, const Vector& elements, ListEntry entry, std::byte* to,
                  std::pmr::memory_resource& heap) {
  const std::size_t size = io::stored_size(record.element());
  if (record.kind == Record::vector) {
    const hvl_t sequence{entry.count, heap.allocate(std::max<std::size_t>(1, entry.count * size))};
    std::memcpy(to, &sequence, sizeof sequence);
    to = static_cast<std::byte*>(sequence.p);
  } else if (entry.count != record.count) {
    throw io::Hdf5Error(
        fmt::format("its arrays have {} and {} elements, and `fixedShape` is set", record.count, entry.count));
  }
  encode_hdf5(record.element(), elements, entry.first, entry.count, {to, size}, heap);
}

void encode_string(std::string_view text, std::byte* to, std::pmr::memory_resource& heap) {
  if (text.contains('\0')) throw io::Hdf5Error("a string has a zero byte, at which HDF5's end");
  char* const copy = static_cast<char*>(heap.allocate(text.size() + 1, 1));
  copy[text.copy(copy, text.size())] = '\0';
  std::memcpy(to, static_cast<const void*>(&copy), sizeof copy);
}

}  // namespace

std::optional<Type> type_for(const io::StoredType& stored) {
  std::optional<Type> type;
  if (stored.kind == Stored::string || stored.kind == Stored::fixed_string) {
    type = TypeId::string;
  } else if (stored.kind == Stored::sequence) {
    if (const std::optional<Type> element = type_for(stored.parts.front())) type = Type::array(*element);
  } else if (stored.kind == Stored::compound) {
    Schema fields;
    for (const io::StoredType& member : stored.parts)
      if (std::optional<Type> own = type_for(member)) fields.push_back({member.name, std::move(*own)});
    if (fields.size() == stored.parts.size()) type = Type::structure(std::move(fields));
  } else if (!stored.labels.empty()) {
    type = stored.labels == decltype(stored.labels){{0, "FALSE"}, {1, "TRUE"}} ? TypeId::boolean : TypeId::string;
  } else if (stored.kind == Stored::number) {
    const std::array<Type, 11> by_number = {
        TypeId::int8,    TypeId::int16,   TypeId::int16,  TypeId::int32,
        TypeId::int32,   TypeId::int64,   TypeId::int64,  Type::decimal(kDigitsOfUnsigned, 0),
        TypeId::float32, TypeId::float64, TypeId::float64};
    type = by_number.at(static_cast<std::size_t>(stored.number));
  }
  for (std::size_t axis = 0; type && axis < stored.extents.size(); ++axis) type = Type::array(*type);
  return type;
}

VectorPtr decode_hdf5(const io::StoredType& stored, const Type& type, io::Source from, std::size_t count) {
  if (type.is(TypeId::array)) return decode_array(stored, type, from, count);
  if (type.is(TypeId::structure)) return decode_struct(stored, type, from, count);
  const std::optional<io::RecordType> record = simple_record(type);
  if (!record || !stored.extents.empty() || stored.kind == Stored::sequence) fail_types(stored, type);
  const io::Conversion convert = io::conversion_between(stored, *record);
  const NewVector vector = make_vector(type, count);
  try {
    if (type.is(TypeId::string)) {
      TextHeap heap(*vector);
      std::string text;
      for (std::size_t row = 0; row < count; ++row) {
        convert({from[row], from.stride}, {reinterpret_cast<std::byte*>(&text), sizeof(std::string)}, 1);
        vector->values<Text>()[row] = heap.add(text);
      }
    } else if (count > 0) {
      if (is_unsigned_bigint(type)) std::fill_n(vector->values<Int128>(), count, 0);
      convert(from, {vector->values<std::byte>(), width_of(type.physical())}, count);
    }
  } catch (const io::LostValue& lost) {
    throw io::Hdf5Error("it " + lost.cause);
  }
  return vector;
}

bool fits_hdf5(const Type& type) {
  if (!type.is(TypeId::array) && !type.is(TypeId::structure)) return simple_record(type).has_value();
  return !type.fields().empty() && std::ranges::all_of(type.fields(), fits_hdf5, &Field::type);
}

io::RecordType record_type_for(const Type& type, const Value& example) {
  if (std::optional<io::RecordType> simple = simple_record(type)) return std::move(*simple);
  const bool has_parts = !example.is_null() && !example.list().empty();
  io::RecordType record{.kind = type.is(TypeId::structure) ? Record::compound
                                : has_parts                ? Record::array
                                                           : Record::vector,
                        .count = has_parts ? example.list().size() : 0};
  for (std::size_t i = 0; i < type.fields().size(); ++i) {
    record.parts.push_back(record_type_for(type.child(i), has_parts ? example.list()[i] : Value()));
    record.parts.back().name = type.fields()[i].name;
  }
  return record;
}

void encode_hdf5(const io::RecordType& record, const Vector& vector, std::size_t first, std::size_t count,
                 io::Target to, std::pmr::memory_resource& heap) {
  const Vector& stored = vector.stored();
  for (std::size_t row = 0; stored.nulls != nullptr && row < count; ++row)
    if (vector.is_null(first + row)) throw io::Hdf5Error("it has a null, which HDF5 cannot hold; fill it in first");
  const std::size_t width = width_of(vector.type.physical());
  const bool is_wide = is_unsigned_bigint(vector.type);
  if (vector.is_flat() && width == record.size && record.kind != Record::string && record.parts.empty())
    return io::copy_values({vector.values<std::byte>() + first * width, width}, to, count, width);
  for (std::size_t row = 0; row < count; ++row) {
    const std::size_t place = vector.place(first + row);
    if (record.kind == Record::compound) {
      std::byte* member = to[row];
      for (std::size_t i = 0; i < record.parts.size(); ++i) {
        encode_hdf5(record.parts[i], *stored.children[i], place, 1, {member, 0}, heap);
        member += io::stored_size(record.parts[i]);
      }
    } else if (record.is_sequence()) {
      encode_array(record, *stored.children.front(), stored.values<ListEntry>()[place], to[row], heap);
    } else if (record.kind == Record::string) {
      encode_string(stored.values<Text>()[place].view(), to[row], heap);
    } else if (is_wide && stored.values<Int128>()[place] >> 64U != 0) {
      throw io::Hdf5Error("DECIMAL(20,0) is stored as uint64, and it has a value out of that range");
    } else {
      std::memcpy(to[row], stored.values<std::byte>() + place * width, record.size);
    }
  }
}

}  // namespace sluice::sql
