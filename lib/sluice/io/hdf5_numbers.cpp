#include "sluice/io/hdf5_numbers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <boost/endian/conversion.hpp>
#include <cmath>
#include <cstring>

namespace sluice::io {
namespace {

constexpr std::size_t kRun = 512;

struct Staging {
  alignas(long double) std::array<std::byte, kRun * sizeof(long double)> bytes;

  template <class T>
  [[nodiscard]] std::span<T> as(std::size_t count) {
    return {reinterpret_cast<T*>(bytes.data()), count};
  }
};

template <class Word>
void swap_bytes(std::span<Word> words) {
  for (Word& word : words) boost::endian::endian_reverse_inplace(word);
}

float from_half(std::uint16_t half) {
  const std::uint32_t magnitude = (half & 0x7FFFU) << 13U;
  // Scaling moves the exponent to its new bias, and normalises subnormal values.
  const float value = (half & 0x7C00U) == 0x7C00U ? std::bit_cast<float>(magnitude | 0x7F800000U)
                                                  : std::bit_cast<float>(magnitude) * 0x1p112F;
  return (half & 0x8000U) != 0 ? -value : value;
}

/// Up to kRun values as packed, aligned, native ones of stored.number.
const std::byte* as_native(const StoredType& stored, Source from, std::size_t count, Staging& room) {
  const bool half = stored.size != size_of(stored.number);
  if (!stored.swapped && !half && from.stride == stored.size &&
      reinterpret_cast<std::uintptr_t>(from.first) % stored.size == 0)
    return from.first;
  copy_values(from, {room.bytes.data(), stored.size}, count, stored.size);
  if (stored.swapped && stored.size == 2) swap_bytes(room.as<std::uint16_t>(count));
  if (stored.swapped && stored.size == 4) swap_bytes(room.as<std::uint32_t>(count));
  if (stored.swapped && stored.size == 8) swap_bytes(room.as<std::uint64_t>(count));
  if (half) {
    std::array<std::uint16_t, kRun> halves;  // NOLINT(*-member-init)
    std::memcpy(halves.data(), room.bytes.data(), 2 * count);
    std::ranges::transform(std::span(halves).first(count), room.as<float>(count).begin(), from_half);
  }
  return room.bytes.data();
}

/// `from` is only for the error.
void store_exactly(Number type, const std::byte* values, Number wanted, Source from, Target to, std::size_t count) {
  const std::size_t size = size_of(wanted);
  Staging converted;  // NOLINT(*-member-init)
  if (type != wanted) {
    if (const auto inexact = convert_exactly(type, {values, count * size_of(type)}, wanted, converted.bytes.data()))
      throw LostValue{from[inexact->index], fmt::format("holds {}, which {} cannot represent; read it as {}",
                                                        inexact->text, name_of(wanted), name_of(type))};
    values = converted.bytes.data();
  }
  copy_values({values, size}, to, count, size);
}

/// Calls convert(from, to, count) for runs of up to kRun values.
template <class Convert>
Conversion in_runs(const Convert& convert) {
  return [convert](Source from, Target to, std::size_t count) {
    for (std::size_t done = 0; done < count; done += kRun)
      convert(Source{from[done], from.stride}, Target{to[done], to.stride}, std::min(kRun, count - done));
  };
}

}  // namespace

Conversion number_conversion(const StoredType& stored, Number wanted) {
  if (stored.number == wanted && !stored.swapped && stored.size == size_of(wanted))
    return [size = stored.size](Source from, Target to, std::size_t count) { copy_values(from, to, count, size); };
  return in_runs([stored, wanted](Source from, Target to, std::size_t count) {
    Staging room;  // NOLINT(*-member-init)
    store_exactly(stored.number, as_native(stored, from, count, room), wanted, from, to, count);
  });
}

std::function<bool(const std::byte*)> missing_test(const StoredType& stored, const Packing& packing) {
  return [widen = number_conversion(stored, Number::extended), missing = packing.missing](const std::byte* address) {
    long double value = 0;
    widen({address, 0}, {reinterpret_cast<std::byte*>(&value), sizeof value}, 1);
    return std::ranges::any_of(
        missing, [value](long double mark) { return mark == value || (std::isnan(mark) && std::isnan(value)); });
  };
}

Conversion unpacking_conversion(const StoredType& stored, Number wanted, const Packing& packing) {
  const bool scaled = packing.scale != 1 || packing.offset != 0;
  const bool floating = wanted >= Number::f32;
  if (!scaled && !floating) {
    return [lacks = missing_test(stored, packing), each = number_conversion(stored, wanted)](Source from, Target to,
                                                                                             std::size_t count) {
      for (std::size_t i = 0; i < count; ++i)
        if (lacks(from[i]))
          throw LostValue{from[i], "has a missing value; read it as a float, a double or a std::optional"};
      each(from, to, count);
    };
  }
  const std::vector<double> missing(packing.missing.begin(), packing.missing.end());
  return in_runs([=](Source from, Target to, std::size_t count) {
    Staging room, unpacked;  // NOLINT(*-member-init)
    const std::span values = unpacked.as<double>(count);
    const std::byte* const native = as_native(stored, from, count, room);
    // A mark need not be a number that a double can hold, so those are set aside one by one.
    for (std::size_t done = 0, size = size_of(stored.number); done < count;) {
      const auto inexact = convert_exactly(stored.number, {native + done * size, (count - done) * size}, Number::f64,
                                           unpacked.bytes.data() + done * sizeof(double));
      if (!inexact) break;
      done += inexact->index;
      if (!missing_test(stored, packing)(from[done]))
        throw LostValue{from[done], fmt::format("holds {}, which float64 cannot represent", inexact->text)};
      values[done++] = NAN;
    }
    for (const double mark : missing)
      for (double& value : values) value = value == mark ? NAN : value;
    if (scaled)
      for (double& value : values) value = value * packing.scale + packing.offset;
    if (scaled && wanted == Number::f32)
      for (double& value : values) value = static_cast<float>(value);
    store_exactly(Number::f64, unpacked.bytes.data(), wanted, from, to, count);
  });
}

}  // namespace sluice::io
