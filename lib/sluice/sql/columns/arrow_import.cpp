// Arrow's types, arrays and batches as ours.
#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/float16.h>
#include <arrow/util/ree_util.h>

#include <algorithm>
#include <limits>

#include "sluice/sql/columns/arrow.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/types/calendar.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

using Kind = arrow::Type;

template <class Derived, class Base>
const Derived& as(const Base& base) {
  return static_cast<const Derived&>(base);
}

Schema from_fields(const arrow::FieldVector& fields) {
  Schema schema;
  schema.reserve(fields.size());
  for (const auto& field : fields) schema.push_back(from_arrow(*field));
  return schema;
}

/// A negative scale becomes digits before the point.
Type decimal_type(const arrow::DecimalType& type) {
  const std::int64_t precision =
      std::max<std::int64_t>(type.precision() - std::min<std::int64_t>(type.scale(), 0), type.scale());
  if (precision > kMostDigits) refuse("decimals of over 38 digits, as " + type.ToString());
  return Type::decimal(static_cast<int>(precision), std::max(type.scale(), 0));
}

/// Fills `out` with value_at(row). What lies under Arrow's nulls is not defined, so those rows become zeros.
template <class T, class ValueAt>
void fill(Vector& out, ValueAt value_at) {
  T* values = out.values<T>();
  for (std::size_t row = 0; row < out.size; ++row)
    values[row] =
        out.nulls != nullptr && out.nulls[row] != 0 ? T{} : static_cast<T>(value_at(static_cast<std::int64_t>(row)));
}

/// Arrays from files need not be aligned.
template <class From>
From load(const arrow::ArrayData& data, std::int64_t row, std::size_t width = sizeof(From)) {
  From value;
  std::memcpy(&value, data.buffers[1]->data() + static_cast<std::size_t>(data.offset + row) * width, sizeof value);
  return value;
}

template <class From, class To = From>
void widen(const arrow::ArrayData& data, Vector& out) {
  fill<To>(out, [&](std::int64_t row) { return load<From>(data, row); });
}

template <class From>
void to_microseconds(const arrow::ArrayData& data, arrow::TimeUnit::type unit, Vector& out) {
  const std::int64_t factor = unit == arrow::TimeUnit::SECOND  ? kMicrosPerSecond
                              : unit == arrow::TimeUnit::MILLI ? 1000
                                                               : 1;
  fill<std::int64_t>(out, [&](std::int64_t row) {
    std::int64_t value = load<From>(data, row);
    if (unit == arrow::TimeUnit::NANO) return floor_div(value, 1000);
    if (__builtin_mul_overflow(value, factor, &value))
      fail("DATETIME_OVERFLOW", "a value of " + data.type->ToString() + " is too large to count in microseconds");
    return value;
  });
}

void to_decimals(const arrow::ArrayData& data, Vector& out) {
  const auto& type = as<arrow::DecimalType>(*data.type);
  const auto width = static_cast<std::size_t>(type.byte_width());
  UInt128 factor = 1;
  for (int scale = type.scale(); scale < 0; ++scale) factor *= 10;
  const auto value_at = [&](std::int64_t row) {
    const Int128 value = width == 4   ? load<std::int32_t>(data, row)
                         : width == 8 ? load<std::int64_t>(data, row)
                                      : load<Int128>(data, row, width);
    return static_cast<UInt128>(value) * factor;
  };
  if (out.type.physical() == Physical::int64)
    fill<std::int64_t>(out, value_at);
  else
    fill<Int128>(out, value_at);
}

template <class Array>
void to_texts(const arrow::Array& array, Vector& out) {
  TextHeap heap(out);
  fill<Text>(out, [&](std::int64_t row) { return heap.add(as<Array>(array).GetView(row)); });
}

/// Converts only the stretch of the elements that these rows use.
template <class Array>
void to_lists(const arrow::Array& array, Vector& out) {
  const auto& lists = as<Array>(array);
  std::int64_t first = lists.values()->length();
  std::int64_t end = 0;
  for (std::int64_t row = 0; row < lists.length(); ++row) {
    if (lists.IsNull(row) || lists.value_length(row) == 0) continue;
    first = std::min<std::int64_t>(first, lists.value_offset(row));
    end = std::max<std::int64_t>(end, std::int64_t{lists.value_offset(row)} + lists.value_length(row));
  }
  first = std::min(first, end);
  if (end - first > std::numeric_limits<std::int32_t>::max()) refuse("an Arrow array of over 2^31 list elements");
  fill<ListEntry>(out, [&](std::int64_t row) {
    const auto count = static_cast<std::uint32_t>(lists.value_length(row));
    return ListEntry{count == 0 ? 0 : static_cast<std::uint32_t>(lists.value_offset(row) - first), count};
  });
  const VectorPtr elements = from_arrow(*lists.values()->Slice(first, end - first));
  out.children = out.type.is(TypeId::map) ? elements->children : std::vector{elements};
}

VectorPtr from_dictionary(const arrow::DictionaryArray& array) {
  std::vector<std::uint32_t> rows(static_cast<std::size_t>(array.length()));
  for (std::int64_t row = 0; row < array.length(); ++row)
    rows[row] = array.indices()->IsNull(row) ? kNoRow : static_cast<std::uint32_t>(array.GetValueIndex(row));
  return take_or_null(from_arrow(*array.dictionary()), rows);
}

VectorPtr from_runs(const arrow::RunEndEncodedArray& array) {
  const arrow::ArraySpan span(*array.data());
  std::vector<std::uint32_t> rows(static_cast<std::size_t>(array.length()));
  for (std::int64_t row = 0; row < array.length(); ++row)
    rows[row] = static_cast<std::uint32_t>(arrow::ree_util::FindPhysicalIndex(span, row, span.offset));
  return take(from_arrow(*array.values()), rows);
}

void convert_values(const arrow::Array& array, Vector& out) {
  const arrow::ArrayData& data = *array.data();
  switch (array.type_id()) {
    case Kind::NA:
      return fill<std::int8_t>(out, [](std::int64_t) { return 0; });
    case Kind::BOOL:
      return fill<std::int8_t>(out, [&](std::int64_t row) { return as<arrow::BooleanArray>(array).Value(row); });
    case Kind::INT8:
      return widen<std::int8_t>(data, out);
    case Kind::INT16:
      return widen<std::int16_t>(data, out);
    case Kind::INT32:
    case Kind::DATE32:
    case Kind::INTERVAL_MONTHS:
      return widen<std::int32_t>(data, out);
    case Kind::INT64:
      return widen<std::int64_t>(data, out);
    case Kind::UINT8:
      return widen<std::uint8_t, std::int16_t>(data, out);
    case Kind::UINT16:
      return widen<std::uint16_t, std::int32_t>(data, out);
    case Kind::UINT32:
      return widen<std::uint32_t, std::int64_t>(data, out);
    case Kind::UINT64:
      return widen<std::uint64_t, Int128>(data, out);
    case Kind::HALF_FLOAT:
      return fill<float>(out, [&](std::int64_t row) {
        return arrow::util::Float16::FromBits(load<std::uint16_t>(data, row)).ToFloat();
      });
    case Kind::FLOAT:
      return widen<float>(data, out);
    case Kind::DOUBLE:
      return widen<double>(data, out);
    case Kind::STRING:
    case Kind::BINARY:
      return to_texts<arrow::BinaryArray>(array, out);
    case Kind::LARGE_STRING:
    case Kind::LARGE_BINARY:
      return to_texts<arrow::LargeBinaryArray>(array, out);
    case Kind::STRING_VIEW:
    case Kind::BINARY_VIEW:
      return to_texts<arrow::BinaryViewArray>(array, out);
    case Kind::FIXED_SIZE_BINARY:
      return to_texts<arrow::FixedSizeBinaryArray>(array, out);
    case Kind::DATE64:
      return fill<std::int32_t>(out, [&](std::int64_t row) {
        const std::int64_t days = floor_div(load<std::int64_t>(data, row), kMicrosPerDay / 1000);
        if (!std::in_range<std::int32_t>(days)) fail("DATETIME_OVERFLOW", "a value of date64 is too large for a date");
        return days;
      });
    case Kind::TIMESTAMP:
      return to_microseconds<std::int64_t>(data, as<arrow::TimestampType>(*data.type).unit(), out);
    case Kind::DURATION:
      return to_microseconds<std::int64_t>(data, as<arrow::DurationType>(*data.type).unit(), out);
    case Kind::TIME32:
      return to_microseconds<std::int32_t>(data, as<arrow::TimeType>(*data.type).unit(), out);
    case Kind::TIME64:
      return to_microseconds<std::int64_t>(data, as<arrow::TimeType>(*data.type).unit(), out);
    case Kind::INTERVAL_DAY_TIME:
      return fill<Interval>(out, [&](std::int64_t row) {
        const auto [days, milliseconds] = load<std::array<std::int32_t, 2>>(data, row);
        return Interval{0, days, std::int64_t{milliseconds} * 1000};
      });
    case Kind::INTERVAL_MONTH_DAY_NANO:
      return fill<Interval>(out, [&](std::int64_t row) {
        const auto value = load<arrow::MonthDayNanoIntervalType::MonthDayNanos>(data, row);
        return Interval{value.months, value.days, floor_div(value.nanoseconds, 1000)};
      });
    case Kind::LIST:
    case Kind::MAP:
      return to_lists<arrow::ListArray>(array, out);
    case Kind::LARGE_LIST:
      return to_lists<arrow::LargeListArray>(array, out);
    case Kind::LIST_VIEW:
      return to_lists<arrow::ListViewArray>(array, out);
    case Kind::LARGE_LIST_VIEW:
      return to_lists<arrow::LargeListViewArray>(array, out);
    case Kind::FIXED_SIZE_LIST:
      return to_lists<arrow::FixedSizeListArray>(array, out);
    case Kind::STRUCT:
      for (const auto& field : as<arrow::StructArray>(array).fields()) out.children.push_back(from_arrow(*field));
      return;
    default:
      return to_decimals(data, out);
  }
}

}  // namespace

Type from_arrow(const arrow::DataType& type) {
  const Kind::type kind = type.id();
  if (arrow::is_decimal(kind)) return decimal_type(as<arrow::DecimalType>(type));
  switch (kind) {
    case Kind::NA:
      return TypeId::null;
    case Kind::BOOL:
      return TypeId::boolean;
    case Kind::INT8:
      return TypeId::int8;
    case Kind::INT16:
    case Kind::UINT8:
      return TypeId::int16;
    case Kind::INT32:
    case Kind::UINT16:
      return TypeId::int32;
    case Kind::INT64:
    case Kind::UINT32:
      return TypeId::int64;
    case Kind::UINT64:
      return Type::decimal(20, 0);
    case Kind::HALF_FLOAT:
    case Kind::FLOAT:
      return TypeId::float32;
    case Kind::DOUBLE:
      return TypeId::float64;
    case Kind::STRING:
    case Kind::LARGE_STRING:
    case Kind::STRING_VIEW:
      return TypeId::string;
    case Kind::BINARY:
    case Kind::LARGE_BINARY:
    case Kind::BINARY_VIEW:
    case Kind::FIXED_SIZE_BINARY:
      return TypeId::binary;
    case Kind::DATE32:
    case Kind::DATE64:
      return TypeId::date;
    case Kind::TIMESTAMP:
      return as<arrow::TimestampType>(type).timezone().empty() ? TypeId::timestamp_ntz : TypeId::timestamp;
    case Kind::TIME32:
    case Kind::TIME64:
      return Type::interval(IntervalUnit::hour, IntervalUnit::second);
    case Kind::DURATION:
      return TypeId::day_time;
    case Kind::INTERVAL_MONTHS:
      return TypeId::year_month;
    case Kind::INTERVAL_DAY_TIME:
    case Kind::INTERVAL_MONTH_DAY_NANO:
      return TypeId::interval;
    case Kind::LIST:
    case Kind::LARGE_LIST:
    case Kind::LIST_VIEW:
    case Kind::LARGE_LIST_VIEW:
    case Kind::FIXED_SIZE_LIST:
      return Type::array(from_arrow(*type.field(0)->type()), type.field(0)->nullable());
    case Kind::MAP: {
      const auto& map = as<arrow::MapType>(type);
      return Type::map(from_arrow(*map.key_type()), from_arrow(*map.item_type()), map.item_field()->nullable());
    }
    case Kind::STRUCT:
      return Type::structure(from_fields(type.fields()));
    case Kind::DICTIONARY:
      return from_arrow(*as<arrow::DictionaryType>(type).value_type());
    case Kind::RUN_END_ENCODED:
      return from_arrow(*as<arrow::RunEndEncodedType>(type).value_type());
    case Kind::EXTENSION:
      return from_arrow(*as<arrow::ExtensionType>(type).storage_type());
    default:
      refuse("Arrow's type " + type.ToString());
  }
}

Field from_arrow(const arrow::Field& field) { return {field.name(), from_arrow(*field.type()), field.nullable()}; }

Schema from_arrow(const arrow::Schema& schema) { return from_fields(schema.fields()); }

VectorPtr from_arrow(const arrow::Array& array) {
  if (array.length() > std::numeric_limits<std::int32_t>::max()) refuse("an Arrow array of over 2^31 rows");
  if (array.type_id() == Kind::DICTIONARY) return from_dictionary(as<arrow::DictionaryArray>(array));
  if (array.type_id() == Kind::RUN_END_ENCODED) return from_runs(as<arrow::RunEndEncodedArray>(array));
  if (array.type_id() == Kind::EXTENSION) return from_arrow(*as<arrow::ExtensionArray>(array).storage());

  const NewVector vector = make_vector(from_arrow(*array.type()), static_cast<std::size_t>(array.length()));
  if (array.null_count() > 0) {
    std::uint8_t* nulls = vector->writable_nulls();
    for (std::int64_t row = 0; row < array.length(); ++row) nulls[row] = array.IsNull(row) ? 1 : 0;
  }
  convert_values(array, *vector);
  return vector;
}

Batch from_arrow(const arrow::RecordBatch& batch) {
  Batch result{{}, static_cast<std::size_t>(batch.num_rows())};
  for (const auto& column : batch.columns()) result.columns.push_back(from_arrow(*column));
  return result;
}

}  // namespace sluice::sql
