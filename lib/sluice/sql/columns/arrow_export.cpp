// Types, vectors and batches as Arrow's.
#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <limits>

#include "sluice/sql/columns/arrow.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

class SharedBuffer final : public arrow::Buffer {
 public:
  SharedBuffer(const void* bytes, std::size_t size, std::shared_ptr<const void> owner)
      : Buffer(static_cast<const std::uint8_t*>(bytes), static_cast<std::int64_t>(size)), owner_(std::move(owner)) {}

 private:
  std::shared_ptr<const void> owner_;
};

/// Appends a buffer of `count` values for the caller to fill.
template <class T>
T* add_buffer(arrow::ArrayData& data, std::size_t count) {
  const std::shared_ptr<void> memory = allocate((count + 1) * sizeof(T));
  data.buffers.push_back(std::make_shared<SharedBuffer>(memory.get(), count * sizeof(T), memory));
  return static_cast<T*>(memory.get());
}

/// A bit for each of `flags`, which are 0 or 1, inverted if `flip` is 1.
void add_bitmap(arrow::ArrayData& data, const std::uint8_t* flags, std::size_t count, unsigned flip) {
  auto* bits = add_buffer<std::uint8_t>(data, (count + 7) / 8);
  std::fill_n(bits, (count + 7) / 8, 0);
  for (std::size_t row = 0; row < count; ++row) bits[row / 8] |= (flags[row] ^ flip) << (row % 8);
}

/// Returns the sum of the lengths. A null row has none.
template <class Length>
std::size_t add_offsets(arrow::ArrayData& data, const Vector& vector, Length length_of) {
  auto* offsets = add_buffer<std::int32_t>(data, vector.size + 1);
  std::size_t total = 0;
  offsets[0] = 0;
  for (std::size_t row = 0; row < vector.size; ++row) {
    if (!vector.is_null(row)) total += length_of(row);
    offsets[row + 1] = static_cast<std::int32_t>(total);
  }
  if (total > std::numeric_limits<std::int32_t>::max())
    fail("EXCEED_LIMIT_LENGTH", "one batch of a column has over 2 GiB of values, which is the limit of an Arrow array");
  return total;
}

void add_strings(arrow::ArrayData& data, const Vector& vector) {
  const Text* texts = vector.values<Text>();
  char* next = add_buffer<char>(data, add_offsets(data, vector, [&](std::size_t row) { return texts[row].size(); }));
  for (std::size_t row = 0; row < vector.size; ++row)
    if (!vector.is_null(row)) next = std::ranges::copy(texts[row].view(), next).out;
}

void add_lists(arrow::ArrayData& data, const Vector& vector) {
  const auto* lists = vector.values<ListEntry>();
  std::vector<std::uint32_t> elements;
  elements.reserve(add_offsets(data, vector, [&](std::size_t row) { return lists[row].count; }));
  for (std::size_t row = 0; row < vector.size; ++row)
    if (!vector.is_null(row))
      for (std::uint32_t i = 0; i < lists[row].count; ++i) elements.push_back(lists[row].first + i);

  const auto& element_type = data.type->field(0)->type();
  if (vector.type.is(TypeId::array)) {
    data.child_data = {to_arrow(take(vector.children[0], elements), element_type)->data()};
    return;
  }
  const auto side = [&](int index) {
    return to_arrow(take(vector.children[index], elements), element_type->field(index)->type())->data();
  };
  data.child_data = {arrow::ArrayData::Make(element_type, std::ssize(elements), {nullptr}, {side(0), side(1)}, 0)};
}

void add_intervals(arrow::ArrayData& data, const Vector& vector) {
  auto* out = add_buffer<arrow::MonthDayNanoIntervalType::MonthDayNanos>(data, vector.size);
  for (std::size_t row = 0; row < vector.size; ++row) {
    const Interval interval = vector.is_null(row) ? Interval{} : vector.values<Interval>()[row];
    out[row] = {interval.months, interval.days, 0};
    if (__builtin_mul_overflow(interval.microseconds, 1000, &out[row].nanoseconds))
      fail("ARITHMETIC_OVERFLOW", "an interval is too long for Arrow, which counts its time in nanoseconds");
  }
}

std::shared_ptr<arrow::Field> to_field(const Field& field, const std::string& time_zone) {
  return arrow::field(field.name, to_arrow(field.type, time_zone), field.nullable || field.type.is(TypeId::null));
}

arrow::FieldVector to_fields(std::span<const Field> fields, const std::string& time_zone) {
  arrow::FieldVector result;
  result.reserve(fields.size());
  for (const Field& field : fields) result.push_back(to_field(field, time_zone));
  return result;
}

}  // namespace

std::shared_ptr<arrow::DataType> to_arrow(const Type& type, const std::string& time_zone) {
  switch (type.id()) {
    case TypeId::null:
      return arrow::null();
    case TypeId::boolean:
      return arrow::boolean();
    case TypeId::int8:
      return arrow::int8();
    case TypeId::int16:
      return arrow::int16();
    case TypeId::int32:
      return arrow::int32();
    case TypeId::int64:
      return arrow::int64();
    case TypeId::float32:
      return arrow::float32();
    case TypeId::float64:
      return arrow::float64();
    case TypeId::decimal:
      return arrow::decimal128(type.precision(), type.scale());
    case TypeId::string:
      return arrow::utf8();
    case TypeId::binary:
      return arrow::binary();
    case TypeId::date:
      return arrow::date32();
    case TypeId::timestamp:
      return arrow::timestamp(arrow::TimeUnit::MICRO, time_zone);
    case TypeId::timestamp_ntz:
      return arrow::timestamp(arrow::TimeUnit::MICRO);
    case TypeId::year_month:
      return arrow::month_interval();
    case TypeId::day_time:
      return arrow::duration(arrow::TimeUnit::MICRO);
    case TypeId::interval:
      return arrow::month_day_nano_interval();
    case TypeId::array:
      return arrow::list(to_field(type.fields()[0], time_zone));
    case TypeId::map:
      return arrow::map(to_arrow(type.child(0), time_zone), to_field(type.fields()[1], time_zone));
    default:
      return arrow::struct_(to_fields(type.fields(), time_zone));
  }
}

std::shared_ptr<arrow::Schema> to_arrow(const Schema& schema, const std::string& time_zone) {
  return arrow::schema(to_fields(schema, time_zone));
}

std::shared_ptr<arrow::Array> to_arrow(const VectorPtr& vector, const std::shared_ptr<arrow::DataType>& type) {
  const std::size_t rows = vector->size;
  if (vector->type.is(TypeId::null)) return std::make_shared<arrow::NullArray>(static_cast<std::int64_t>(rows));
  const VectorPtr flat = flatten(vector);
  const std::int64_t nulls = flat->nulls == nullptr ? 0 : std::count(flat->nulls, flat->nulls + rows, 1);
  const auto data = std::make_shared<arrow::ArrayData>(type, static_cast<std::int64_t>(rows), nulls);
  if (nulls > 0)
    add_bitmap(*data, flat->nulls, rows, 1);
  else
    data->buffers.emplace_back();

  const Physical physical = flat->type.physical();
  if (flat->type.is(TypeId::boolean)) {
    add_bitmap(*data, flat->values<std::uint8_t>(), rows, 0);
  } else if (flat->type.is(TypeId::decimal) && physical == Physical::int64) {
    std::copy_n(flat->values<std::int64_t>(), rows, add_buffer<Int128>(*data, rows));
  } else if (physical == Physical::text) {
    add_strings(*data, *flat);
  } else if (physical == Physical::interval) {
    add_intervals(*data, *flat);
  } else if (physical == Physical::list) {
    add_lists(*data, *flat);
  } else if (physical == Physical::structure) {
    for (int i = 0; i < type->num_fields(); ++i)
      data->child_data.push_back(to_arrow(flat->children[i], type->field(i)->type())->data());
  } else {
    data->buffers.push_back(std::make_shared<SharedBuffer>(flat->data, rows * width_of(physical), flat));
  }
  return arrow::MakeArray(data);
}

std::shared_ptr<arrow::RecordBatch> to_arrow(const Batch& batch, const std::shared_ptr<arrow::Schema>& schema) {
  arrow::ArrayVector columns;
  columns.reserve(batch.columns.size());
  for (int i = 0; i < schema->num_fields(); ++i)
    columns.push_back(to_arrow(batch.columns[i], schema->field(i)->type()));
  return arrow::RecordBatch::Make(schema, static_cast<std::int64_t>(batch.rows), std::move(columns));
}

}  // namespace sluice::sql
