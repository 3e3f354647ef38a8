#include "sluice/io/hdf5_writer.hpp"

#include <array>

#include "sluice/io/hdf5_file.hpp"

namespace sluice::io {
namespace {
using Kind = RecordType::Kind;
using Sizes = std::vector<hsize_t>;

Hdf5Handle owned(hid_t id) { return Hdf5Handle(hdf5_checked(id)); }

/// Booleans and complex numbers are as h5py has them.
Hdf5Handle type_of(const RecordType& type) {
  Hdf5Handle made;
  if (type.kind == Kind::number) {
    const std::array types{H5T_NATIVE_INT8,  H5T_NATIVE_UINT8,  H5T_NATIVE_INT16,  H5T_NATIVE_UINT16,
                           H5T_NATIVE_INT32, H5T_NATIVE_UINT32, H5T_NATIVE_INT64,  H5T_NATIVE_UINT64,
                           H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE, H5T_NATIVE_LDOUBLE};
    made = owned(H5Tcopy(types.at(static_cast<std::size_t>(type.number))));
  } else if (type.kind == Kind::boolean) {
    made = owned(H5Tenum_create(H5T_NATIVE_INT8));
    for (const bool value : {false, true}) hdf5_checked(H5Tenum_insert(made.id(), value ? "TRUE" : "FALSE", &value));
  } else if (type.kind == Kind::string) {
    made = owned(H5Tcopy(H5T_C_S1));
    hdf5_checked(H5Tset_size(made.id(), H5T_VARIABLE));
    hdf5_checked(H5Tset_cset(made.id(), H5T_CSET_UTF8));
  } else if (type.kind == Kind::array) {
    Sizes extents;
    const RecordType* element = &type;
    for (; element->kind == Kind::array; element = &element->element()) extents.push_back(element->count);
    made = owned(H5Tarray_create2(type_of(*element).id(), static_cast<unsigned>(extents.size()), extents.data()));
  } else if (type.kind == Kind::vector) {
    made = owned(H5Tvlen_create(type_of(type.element()).id()));
  } else {
    made = owned(H5Tcreate(H5T_COMPOUND, stored_size(type)));
    std::size_t offset = 0;
    for (const RecordType& member : type.parts)
      hdf5_checked(H5Tinsert(made.id(), member.name.c_str(), std::exchange(offset, offset + stored_size(member)),
                             type_of(member).id()));
  }
  return made;
}

Sizes shape_of(const OutputColumn& column, std::uint64_t rows) {
  Sizes shape{rows};
  shape.insert(shape.end(), column.row_shape.begin(), column.row_shape.end());
  return shape;
}

Sizes corner_of(const OutputColumn& column, std::uint64_t row) {
  Sizes corner(1 + column.row_shape.size());
  corner[0] = row;
  return corner;
}

Hdf5Handle space_of(const Sizes& shape, const hsize_t* most = nullptr) {
  return owned(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), most));
}

/// HDF5 1.10's format, which every later HDF5 reads, has a chunk index that is only arithmetic.
Hdf5Handle access_for_writing() {
  Hdf5Handle access = owned(H5Pcreate(H5P_FILE_ACCESS));
  hdf5_checked(H5Pset_file_locking(access.id(), /*use_file_locking=*/false, /*ignore_when_disabled=*/true));
  hdf5_checked(H5Pset_libver_bounds(access.id(), H5F_LIBVER_V110, H5F_LIBVER_V110));
  return access;
}

Hdf5Handle making_groups() {
  Hdf5Handle links = owned(H5Pcreate(H5P_LINK_CREATE));
  hdf5_checked(H5Pset_create_intermediate_group(links.id(), 1));
  return links;
}

}  // namespace

void Hdf5Writer::create(const std::string& path) {
  const Hdf5Lock lock;
  const Hdf5Handle access = access_for_writing();
  hdf5_checked(H5Fclose(hdf5_checked(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access.id()))));
}

Hdf5Writer::Hdf5Writer(const std::string& path, [[maybe_unused]] std::optional<comm::Handle> communicator) {
  const Hdf5Lock lock;
  const Hdf5Handle access = access_for_writing();
  transfer_ = owned(H5Pcreate(H5P_DATASET_XFER));
#if defined(H5_HAVE_PARALLEL)
  if (communicator) {
    hdf5_checked(H5Pset_fapl_mpio(access.id(), *communicator, MPI_INFO_NULL));
    hdf5_checked(H5Pset_dxpl_mpio(transfer_.id(), H5FD_MPIO_COLLECTIVE));
  }
#endif
  file_ = owned(H5Fopen(path.c_str(), H5F_ACC_RDWR, access.id()));
}

void Hdf5Writer::create_dataset(const OutputColumn& column, std::uint64_t rows, int gzip) {
  const Hdf5Lock lock;
  const Hdf5Handle creation = owned(H5Pcreate(H5P_DATASET_CREATE));
  const Sizes chunk = shape_of(column, column.chunk_rows);
  hdf5_checked(H5Pset_chunk(creation.id(), static_cast<int>(chunk.size()), chunk.data()));
  if (gzip > 0) {
    if (!column.has_heap) hdf5_checked(H5Pset_shuffle(creation.id()));
    hdf5_checked(H5Pset_deflate(creation.id(), static_cast<unsigned>(gzip)));
  } else if (!column.has_heap) {
    hdf5_checked(H5Pset_alloc_time(creation.id(), H5D_ALLOC_TIME_EARLY));
    hdf5_checked(H5Pset_fill_time(creation.id(), H5D_FILL_TIME_NEVER));
  }
  // A chunk may not be larger than the dataset can be.
  const Hdf5Handle space = space_of(shape_of(column, rows), shape_of(column, rows > 0 ? rows : H5S_UNLIMITED).data());
  Hdf5Handle type = type_of(*column.value);
  const Hdf5Handle links = making_groups();
  const hid_t dataset =
      H5Dcreate2(file_.id(), column.name.c_str(), type.id(), space.id(), links.id(), creation.id(), H5P_DEFAULT);
  datasets_[column.name] = {owned(dataset), std::move(type)};
}

void Hdf5Writer::set_rows(const OutputColumn& column, std::uint64_t rows) const {
  const Hdf5Lock lock;
  hdf5_checked(H5Dset_extent(datasets_.at(column.name).first.id(), shape_of(column, rows).data()));
}

std::uint64_t Hdf5Writer::address_of_rows(const OutputColumn& column, std::uint64_t rows) const {
  const Hdf5Lock lock;
  const auto address_of = [&](std::uint64_t row) {
    haddr_t address = HADDR_UNDEF;
    unsigned skipped = 0;
    hsize_t size = 0;
    hdf5_checked(H5Dget_chunk_info_by_coord(datasets_.at(column.name).first.id(), corner_of(column, row).data(),
                                            &skipped, &address, &size));
    return address;
  };
  const std::uint64_t last = (rows - 1) / column.chunk_rows * column.chunk_rows;
  const haddr_t first = address_of(0);
  if (first == HADDR_UNDEF || address_of(last) != first + last * column.row_bytes)
    throw Hdf5Error("HDF5 did not allocate the chunks in a row");
  return first;
}

void Hdf5Writer::write_rows(const OutputColumn& column, std::uint64_t first, std::uint64_t count,
                            const std::byte* encoded) const {
  const Hdf5Lock lock;
  const auto& [dataset, type] = datasets_.at(column.name);
  const Sizes shape = shape_of(column, count);
  const Hdf5Handle in_file = owned(H5Dget_space(dataset.id()));
  hdf5_checked(count == 0 ? H5Sselect_none(in_file.id())
                          : H5Sselect_hyperslab(in_file.id(), H5S_SELECT_SET, corner_of(column, first).data(), nullptr,
                                                shape.data(), nullptr));
  const Hdf5Handle in_memory = space_of(shape);
  hdf5_checked(H5Dwrite(dataset.id(), type.id(), in_memory.id(), in_file.id(), transfer_.id(), encoded));
}

void Hdf5Writer::write_chunk(const OutputColumn& column, std::uint64_t first_row, ByteSpan compressed) const {
  const Hdf5Lock lock;
  hdf5_checked(H5Dwrite_chunk(datasets_.at(column.name).first.id(), H5P_DEFAULT, 0, corner_of(column, first_row).data(),
                              compressed.size(), compressed.data()));
}

void Hdf5Writer::write_attribute(const std::string& object, const std::string& name, const RecordType& type,
                                 const std::byte* value) const {
  const bool several = type.kind == Kind::vector;
  const auto [first, count] = several ? type.elements(value) : RecordType::Elements{value, 1};
  const OutputColumn column(name, several ? type.element() : type, {});
  std::vector<std::byte> encoded(count * column.row_bytes);
  std::pmr::monotonic_buffer_resource heap;
  column.encode({first, column.type->size}, count, encoded.data(), heap);

  const Hdf5Lock lock;
  const Hdf5Handle links = making_groups();
  const Hdf5Handle holder = owned(object == "/" || has_hdf5_link(file_, object)
                                      ? H5Oopen(file_.id(), object.c_str(), H5P_DEFAULT)
                                      : H5Gcreate2(file_.id(), object.c_str(), links.id(), H5P_DEFAULT, H5P_DEFAULT));
  Sizes shape = shape_of(column, count);
  if (!several) shape.erase(shape.begin());
  const Hdf5Handle space = space_of(shape);
  const Hdf5Handle stored = type_of(*column.value);
  const Hdf5Handle attribute =
      owned(H5Acreate2(holder.id(), name.c_str(), stored.id(), space.id(), H5P_DEFAULT, H5P_DEFAULT));
  if (!encoded.empty()) hdf5_checked(H5Awrite(attribute.id(), stored.id(), encoded.data()));
}

void Hdf5Writer::close() {
  const Hdf5Lock lock;
  for (auto& [name, dataset] : datasets_) hdf5_checked(H5Dclose(dataset.first.release()));
  datasets_.clear();
  hdf5_checked(H5Fclose(file_.release()));
}

}  // namespace sluice::io
