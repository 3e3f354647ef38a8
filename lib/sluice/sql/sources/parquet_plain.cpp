#include "sluice/sql/sources/parquet_plain.hpp"

#include <parquet/schema.h>

#include <bit>
#include <cmath>
#include <stdexcept>

#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/types/calendar.hpp"

namespace sluice::sql {
namespace {

template <auto ValueAt>
void convert(const std::uint8_t* values, std::size_t width, const Picks& picks, void* out) {
  auto* to = static_cast<decltype(ValueAt(values, width))*>(out);
  const Picks local = picks;
  for (std::size_t i = 0; i < local.size(); ++i) to[i] = ValueAt(values + local[i] * width, width);
}

template <class From, class To>
To number(const std::uint8_t* bytes, std::size_t /*width*/) {
  return static_cast<To>(load_unaligned<From>(bytes));
}

std::int64_t short_big_endian(const std::uint8_t* bytes, std::size_t width) {
  return static_cast<std::int64_t>(std::byteswap(load_unaligned<std::uint64_t>(bytes))) >> (64 - 8 * width);
}

template <class To>
To long_big_endian(const std::uint8_t* bytes, std::size_t width) {
  const UInt128 high = std::byteswap(load_unaligned<std::uint64_t>(bytes));
  const auto whole = static_cast<Int128>(high << 64U | std::byteswap(load_unaligned<std::uint64_t>(bytes + 8)));
  return static_cast<To>(whole >> (128 - 8 * width));
}

Text fixed_text(const std::uint8_t* bytes, std::size_t width) {
  return Text({reinterpret_cast<const char*>(bytes), width});
}

std::int64_t from_milliseconds(const std::uint8_t* bytes, std::size_t /*width*/) {
  std::int64_t microseconds = 0;
  if (__builtin_mul_overflow(load_unaligned<std::int64_t>(bytes), 1000, &microseconds))
    throw std::runtime_error("a timestamp is too large to count in microseconds");
  return microseconds;
}

std::int64_t from_nanoseconds(const std::uint8_t* bytes, std::size_t /*width*/) {
  return floor_div(load_unaligned<std::int64_t>(bytes), 1000);
}

/// Nanoseconds into a Julian day. Spark's sum wraps for the latest timestamps, and so must this, to undo that.
std::int64_t from_int96(const std::uint8_t* bytes, std::size_t /*width*/) {
  constexpr std::int64_t kJulianDayOf1970 = 2'440'588;
  const auto days = static_cast<std::uint64_t>(load_unaligned<std::int32_t>(bytes + 8) - kJulianDayOf1970);
  return static_cast<std::int64_t>(days * kMicrosPerDay +
                                   static_cast<std::uint64_t>(load_unaligned<std::int64_t>(bytes) / 1000));
}

/// Nothing if it is not known here, and null if the bytes need no change.
using Conversion = std::optional<PlainDecoder::Convert*>;

Conversion conversion_of_int32(const parquet::LogicalType& logical, Physical to) {
  if (logical.is_time() || logical.is_null()) return {};
  if (to == Physical::int32) return nullptr;
  if (to == Physical::int8) return convert<number<std::int32_t, std::int8_t>>;
  if (to == Physical::int16) return convert<number<std::int32_t, std::int16_t>>;
  if (to != Physical::int64) return {};
  return logical.is_decimal() ? convert<number<std::int32_t, std::int64_t>>
                              : convert<number<std::uint32_t, std::int64_t>>;
}

Conversion conversion_of_int64(const parquet::LogicalType& logical, const Type& type) {
  if (logical.is_time() || logical.is_null()) return {};
  if (type.physical() == Physical::int128 && logical.is_int()) return convert<number<std::uint64_t, Int128>>;
  if (type.physical() != Physical::int64 || type.is(TypeId::day_time)) return {};  // Arrow's schema has its unit
  if (!logical.is_timestamp()) return nullptr;
  const auto unit = dynamic_cast<const parquet::TimestampLogicalType&>(logical).time_unit();
  if (unit == parquet::LogicalType::TimeUnit::MILLIS) return convert<from_milliseconds>;
  return unit == parquet::LogicalType::TimeUnit::NANOS ? convert<from_nanoseconds> : nullptr;
}

Conversion conversion_of_fixed(std::size_t width, const Type& type) {
  if (width == 0) return {};
  if (type.physical() == Physical::text) return convert<fixed_text>;
  if (!type.is(TypeId::decimal) || width > sizeof(Int128)) return {};
  if (type.physical() == Physical::int128) return convert<long_big_endian<Int128>>;
  return width <= sizeof(std::int64_t) ? convert<short_big_endian> : convert<long_big_endian<std::int64_t>>;
}

[[noreturn]] void fail_short() { throw std::runtime_error("a page ends in the middle of its values"); }

}  // namespace

std::optional<PlainDecoder> PlainDecoder::of(const parquet::ColumnDescriptor& column, const Type& type) {
  const auto with = [&](std::size_t width, Conversion conversion) {
    return conversion ? std::optional(PlainDecoder(type, width, *conversion)) : std::nullopt;
  };
  const auto verbatim_if = [](bool condition) { return condition ? Conversion(nullptr) : std::nullopt; };
  switch (column.physical_type()) {
    case parquet::Type::BOOLEAN:
      return with(1, verbatim_if(type.is(TypeId::boolean)));
    case parquet::Type::INT32:
      return with(4, conversion_of_int32(*column.logical_type(), type.physical()));
    case parquet::Type::INT64:
      return with(8, conversion_of_int64(*column.logical_type(), type));
    case parquet::Type::INT96:
      return with(12, type.is_timestamp() ? Conversion(convert<from_int96>) : std::nullopt);
    case parquet::Type::FLOAT:
      return with(4, verbatim_if(type.is(TypeId::float32)));
    case parquet::Type::DOUBLE:
      return with(8, verbatim_if(type.is(TypeId::float64)));
    case parquet::Type::BYTE_ARRAY:
      return with(0, verbatim_if(type.physical() == Physical::text));
    default: {
      const auto width = static_cast<std::size_t>(std::max(column.type_length(), 0));
      return with(width, conversion_of_fixed(width, type));
    }
  }
}

void PlainDecoder::start(PageBytes bytes) {
  bytes_ = bytes;
  strings_passed_ = 0;
}

void PlainDecoder::read(const Picks& picks, void* out) {
  if (width_ == 0) return read_strings(picks, static_cast<Text*>(out));
  if (picks.end() * width_ > bytes_.size()) fail_short();
  if (convert_ != nullptr)
    convert_(bytes_.data(), width_, picks, out);
  else if (picks.is_dense())
    std::memcpy(out, bytes_.data() + picks.first() * width_, picks.size() * width_);
  else if (width_ == 4)
    convert<number<std::uint32_t, std::uint32_t>>(bytes_.data(), 4, picks, out);
  else
    convert<number<std::uint64_t, std::uint64_t>>(bytes_.data(), 8, picks, out);
}

void PlainDecoder::read_strings(const Picks& picks, Text* out) {
  const std::uint8_t* const bytes = bytes_.data();
  const std::size_t size = bytes_.size();
  std::size_t offset = 0;
  const auto next = [&] {
    const std::size_t length = load_unaligned<std::uint32_t>(bytes + offset);
    const std::size_t first = offset + sizeof(std::uint32_t);
    offset = first + length;
    if (offset > size) fail_short();
    return std::string_view(reinterpret_cast<const char*>(bytes + first), length);
  };
  const Picks local = picks;
  std::size_t position = strings_passed_;
  for (std::size_t i = 0; i < local.size(); ++i, ++position) {
    for (; position < local[i]; ++position) next();
    out[i] = Text(next());
  }
  strings_passed_ = position;
  bytes_ = bytes_.subspan(offset);
}

Value PlainDecoder::bound(const std::string& bytes) const {
  if (width_ == 0) return Value::of_text(bytes);
  if (bytes.size() != width_) return {};
  const std::string padded = bytes + std::string(kPagePadding, '\0');
  PlainDecoder decoder = *this;
  decoder.start({reinterpret_cast<const std::uint8_t*>(padded.data()), width_});
  const NewVector vector = make_vector(type_, 1);
  const std::uint32_t row = 0;
  try {
    decoder.read({{&row, 1}}, vector->data);
  } catch (const std::runtime_error&) {
    return {};
  }
  Value value = value_at(*vector, 0);
  return type_.is_float() && std::isnan(value.real()) ? Value() : value;
}

}  // namespace sluice::sql
