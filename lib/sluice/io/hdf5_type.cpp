#include "sluice/io/hdf5_type.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

namespace sluice::io {
namespace {
using StoredKind = StoredType::Kind;

std::string take_name(char* name) {
  std::string copy = name == nullptr ? "" : name;
  H5free_memory(name);
  return copy;
}

class Parser {
 public:
  bool raw = true;
  bool too_precise = false;

  StoredType parse(hid_t type) {
    StoredType stored{.size = H5Tget_size(type)};
    const auto base = [&] { return parse(Hdf5Handle(hdf5_checked(H5Tget_super(type))).id()); };
    switch (hdf5_checked(H5Tget_class(type))) {
      case H5T_INTEGER:
      case H5T_BITFIELD:
        return integer(type, stored);
      case H5T_FLOAT:
        return floating(type, stored);
      case H5T_ENUM:
        return with_labels(type, base());
      case H5T_OPAQUE:
        return {.kind = StoredKind::number, .extents = {stored.size}, .size = 1};
      case H5T_STRING:
        stored.kind = H5Tis_variable_str(type) > 0 ? StoredKind::string : StoredKind::fixed_string;
        stored.padding = H5Tget_strpad(type);
        raw = raw && stored.kind == StoredKind::fixed_string;
        return stored;
      case H5T_VLEN:
        raw = false;
        return {.kind = StoredKind::sequence, .size = stored.size, .parts = {base()}};
      case H5T_ARRAY: {
        std::vector<hsize_t> extents(static_cast<std::size_t>(hdf5_checked(H5Tget_array_ndims(type))));
        hdf5_checked(H5Tget_array_dims2(type, extents.data()));
        return base().repeated(Extents(extents.begin(), extents.end()));
      }
      case H5T_COMPOUND:
        stored.kind = StoredKind::compound;
        for (unsigned i = 0; std::cmp_less(i, hdf5_checked(H5Tget_nmembers(type))); ++i) {
          StoredType& member =
              stored.parts.emplace_back(parse(Hdf5Handle(hdf5_checked(H5Tget_member_type(type, i))).id()));
          member.name = take_name(H5Tget_member_name(type, i));
          member.offset = H5Tget_member_offset(type, i);
        }
        return stored;
#if H5_VERSION_GE(2, 0, 0)
      case H5T_COMPLEX:
        stored.kind = StoredKind::compound;
        stored.parts.assign(2, base());
        stored.parts[0].name = 'r';
        stored.parts[1].name = 'i';
        stored.parts[1].offset = stored.size / 2;
        return stored;
#endif
      default:
        return unusual(stored);
    }
  }

 private:
  StoredType unusual(const StoredType& stored) {
    raw = false;
    return stored;
  }

  StoredType integer(hid_t type, StoredType stored) {
    too_precise = too_precise || H5Tget_precision(type) > 64;
    if (stored.size > 8 || !std::has_single_bit(stored.size) || H5Tget_precision(type) != 8 * stored.size)
      return unusual(stored);
    const bool is_signed = H5Tget_class(type) == H5T_INTEGER && H5Tget_sign(type) != H5T_SGN_NONE;
    stored.kind = StoredKind::number;
    stored.number = integer_of(stored.size, is_signed);
    stored.swapped = H5Tget_order(type) == H5T_ORDER_BE;
    return stored;
  }

  StoredType floating(hid_t type, StoredType stored) {
    using Fields =
        std::array<std::size_t, 5>;  // where the sign is; where the exponent and mantissa are, and their bits
    Fields fields{};
    hdf5_checked(H5Tget_fields(type, fields.data(), &fields[1], &fields[2], &fields[3], &fields[4]));
    too_precise = too_precise || fields[4] > std::numeric_limits<long double>::digits;
    const auto is_ieee = [&](std::size_t size, std::size_t exponent_bits) {
      const std::size_t mantissa_bits = 8 * size - 1 - exponent_bits;
      return stored.size == size && fields == Fields{8 * size - 1, mantissa_bits, exponent_bits, 0, mantissa_bits} &&
             H5Tget_ebias(type) == (1U << (exponent_bits - 1)) - 1 && H5Tget_order(type) != H5T_ORDER_VAX;
    };
    if (is_ieee(2, 5) || is_ieee(4, 8))
      stored.number = Number::f32;
    else if (is_ieee(8, 11))
      stored.number = Number::f64;
    else if (H5Tequal(type, H5T_NATIVE_LDOUBLE) > 0)
      stored.number = Number::extended;
    else
      return unusual(stored);
    stored.kind = StoredKind::number;
    stored.swapped = H5Tget_order(type) == H5T_ORDER_BE;
    return stored;
  }

  static StoredType with_labels(hid_t type, StoredType stored) {
    const Hdf5Handle base(hdf5_checked(H5Tget_super(type)));
    for (unsigned i = 0; stored.size <= 8 && std::cmp_less(i, hdf5_checked(H5Tget_nmembers(type))); ++i) {
      std::int64_t value = 0;
      hdf5_checked(H5Tget_member_value(type, i, &value));
      hdf5_checked(H5Tconvert(base.id(), H5T_NATIVE_INT64, 1, &value, nullptr, H5P_DEFAULT));
      stored.labels[value] = take_name(H5Tget_member_name(type, i));
    }
    return stored;
  }
};

}  // namespace

StoredType StoredType::repeated(std::span<const std::uint64_t> outer) const {
  StoredType array = *this;
  array.extents.insert(array.extents.begin(), outer.begin(), outer.end());
  return array;
}

std::string StoredType::describe() const {
  std::string text;
  for (const std::uint64_t extent : extents) text += fmt::format("{} x ", extent);
  switch (kind) {
    case StoredKind::number:
      return text + (labels.empty() ? "" : "enum of ") +
             std::string(size == 2 && number == Number::f32 ? "float16" : name_of(number));
    case StoredKind::fixed_string:
    case StoredKind::string:
      return text + "string";
    case StoredKind::sequence:
      return text + "sequence of " + parts.front().describe();
    case StoredKind::compound: {
      std::vector<std::string> members(parts.size());
      std::ranges::transform(parts, members.begin(),
                             [](const StoredType& part) { return part.name + ": " + part.describe(); });
      return text + fmt::format("{{{}}}", fmt::join(members, ", "));
    }
    case StoredKind::other:
      break;
  }
  return text + "reference, time or number wider than this machine's";
}

ReadableType::ReadableType(hid_t in_file) {
  Parser parser;
  layout = parser.parse(in_file);
  raw = parser.raw;
  if (parser.too_precise) layout = {.size = H5Tget_size(in_file)};
  const bool converted = !raw && !parser.too_precise;
  in_memory = Hdf5Handle(hdf5_checked(converted ? H5Tget_native_type(in_file, H5T_DIR_ASCEND) : H5Tcopy(in_file)));
  if (converted) layout = parser.parse(in_memory.id());
}

Extents extents_of(hid_t space) {
  if (H5Sget_simple_extent_type(space) == H5S_NULL) return {0};
  std::vector<hsize_t> extents(static_cast<std::size_t>(hdf5_checked(H5Sget_simple_extent_ndims(space))));
  hdf5_checked(H5Sget_simple_extent_dims(space, extents.data(), nullptr));
  return {extents.begin(), extents.end()};
}

}  // namespace sluice::io
