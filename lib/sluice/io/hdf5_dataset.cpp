#include "sluice/io/hdf5_dataset.hpp"

#include <fmt/format.h>

#include <array>

#include "sluice/io/descriptor.hpp"
#include "sluice/io/hdf5_file.hpp"

namespace sluice::io {
namespace {

hid_t native_type(Number type) {
  const std::array types{H5T_NATIVE_INT8,   H5T_NATIVE_UINT8, H5T_NATIVE_INT16,  H5T_NATIVE_UINT16, H5T_NATIVE_INT32,
                         H5T_NATIVE_UINT32, H5T_NATIVE_INT64, H5T_NATIVE_UINT64, H5T_NATIVE_FLOAT,  H5T_NATIVE_DOUBLE};
  return types.at(static_cast<std::size_t>(type));
}

std::string_view describe_values(H5T_class_t type_class) {
  // clang-format off
  switch (type_class) {
    case H5T_INTEGER: case H5T_FLOAT: return "numbers wider than 64 bits";
    case H5T_STRING: return "strings";
    case H5T_COMPOUND: return "compound records";
    case H5T_VLEN: return "variable-length sequences";
    case H5T_ARRAY: return "arrays";
    case H5T_REFERENCE: return "references";
    default: return "values of another kind";
  }
  // clang-format on
}

}  // namespace

template <class Result>
Result Hdf5Dataset::checked(Result result) const {
  if (result < 0) fail(hdf5_failure());
  return result;
}

Hdf5Dataset::Hdf5Dataset(std::string path, std::string name) : path_(std::move(path)), name_(std::move(name)) {
  const Hdf5Lock lock;
  file_ = open_hdf5_file(path_);
  dataset_ = open_hdf5_dataset(file_, path_, name_);
  type_ = native_number(Hdf5Handle(checked(H5Dget_type(dataset_.id()))));

  const Hdf5Handle space(checked(H5Dget_space(dataset_.id())));
  shape_.resize(static_cast<std::size_t>(checked(H5Sget_simple_extent_ndims(space.id()))));
  checked(H5Sget_simple_extent_dims(space.id(), shape_.data(), nullptr));
  for (std::size_t axis = 1; axis < shape_.size(); ++axis) row_width_ *= shape_[axis];
  if (checked(H5Sget_simple_extent_npoints(space.id())) > 0) rows_ = shape_.empty() ? 1 : shape_.front();

  creation_ = Hdf5Handle(checked(H5Dget_create_plist(dataset_.id())));
  if (checked(H5Pget_layout(creation_.id())) == H5D_CHUNKED) {
    hsize_t first_extent = 0;
    checked(H5Pget_chunk(creation_.id(), 1, &first_extent));
    chunk_rows_ = first_extent;
  }
}

Number Hdf5Dataset::native_number(const Hdf5Handle& stored) const {
  const H5T_class_t type_class = checked(H5Tget_class(stored.id()));
  if (type_class == H5T_ENUM) return native_number(Hdf5Handle(checked(H5Tget_super(stored.id()))));
  if (type_class == H5T_INTEGER) {
    const bool is_signed = checked(H5Tget_sign(stored.id())) != H5T_SGN_NONE;
    const std::size_t bits = H5Tget_precision(stored.id());
    if (bits <= 8) return is_signed ? Number::i8 : Number::u8;
    if (bits <= 16) return is_signed ? Number::i16 : Number::u16;
    if (bits <= 32) return is_signed ? Number::i32 : Number::u32;
    if (bits <= 64) return is_signed ? Number::i64 : Number::u64;
  } else if (type_class == H5T_FLOAT) {
    std::size_t exponent_bits = 0;
    std::size_t mantissa_bits = 0;
    checked(H5Tget_fields(stored.id(), nullptr, nullptr, &exponent_bits, nullptr, &mantissa_bits));
    if (exponent_bits <= 8 && mantissa_bits <= 23) return Number::f32;
    if (exponent_bits <= 11 && mantissa_bits <= 52) return Number::f64;
  }
  fail(fmt::format("it holds {}; only integers and floating-point numbers of up to 64 bits can be read",
                   describe_values(type_class)));
}

void Hdf5Dataset::read(std::uint64_t first, std::uint64_t end, std::byte* out) const {
  const Hdf5Lock lock;
  const Hdf5Handle in_file(checked(H5Dget_space(dataset_.id())));
  std::vector<hsize_t> extent = shape_;
  if (!shape_.empty()) {
    std::vector<hsize_t> start(shape_.size());
    start.front() = first;
    extent.front() = end - first;
    checked(H5Sselect_hyperslab(in_file.id(), H5S_SELECT_SET, start.data(), nullptr, extent.data(), nullptr));
  }
  // Unless both selections have the same shape, HDF5 maps chunks to memory one element at a time.
  const Hdf5Handle in_memory(checked(H5Screate_simple(static_cast<int>(extent.size()), extent.data(), nullptr)));
  if (H5Dread(dataset_.id(), native_type(type_), in_memory.id(), in_file.id(), H5P_DEFAULT, out) < 0) {
    fail(fmt::format("in rows {} to {}, {}", first, end - 1, read_failure()));
  }
}

std::string Hdf5Dataset::read_failure() const {
  const std::string cause = hdf5_failure();
  // For a missing filter, HDF5's own reason is about its plugin folder.
  for (int i = 0; i < H5Pget_nfilters(creation_.id()); ++i) {
    std::array<char, 64> name{};
    const H5Z_filter_t filter = H5Pget_filter2(creation_.id(), static_cast<unsigned>(i), nullptr, nullptr, nullptr,
                                               name.size(), name.data(), nullptr);
    if (H5Zfilter_avail(filter) <= 0) {
      return fmt::format(
          "the data needs filter {} ('{}'), which this HDF5 lacks; set HDF5_PLUGIN_PATH to the folder of its plugin, "
          "or write the file with gzip",
          filter, name.data());
    }
  }
  return fmt::format("HDF5 failed ({})", cause);
}

void Hdf5Dataset::fail(std::string_view cause) const {
  throw_file_error(fmt::format("read dataset '{}' of", name_), path_, cause);
}

}  // namespace sluice::io
