// What an HDF5 file says about itself. These open the file, so they work on the driver and in tasks. They throw
// FileError.
#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "sluice/io/record_type.hpp"

namespace sluice {

struct Hdf5Entry {
  std::string path;
  std::vector<std::uint64_t> shape;  ///< empty for a scalar
  std::string type;                  ///< in words
};

/// All datasets, in order of name.
[[nodiscard]] std::vector<Hdf5Entry> hdf5_datasets(const std::string& file);

namespace io {
/// With no `name`, the members of `type` name the attributes.
void read_hdf5_attribute(const std::string& file, const std::string& object, const std::string* name,
                         const RecordType& type, void* value);
}  // namespace io

/// An attribute of a group or a dataset, whole. If T is a std::optional, it need not exist.
template <class T>
[[nodiscard]] T hdf5_attribute(const std::string& file, const std::string& object, const std::string& name) {
  T value{};
  io::read_hdf5_attribute(file, object, &name, io::record_type<T>(), &value);
  return value;
}

/// An attribute for each member of the struct T.
template <class T>
[[nodiscard]] T hdf5_attributes(const std::string& file, const std::string& object) {
  T values{};
  io::read_hdf5_attribute(file, object, nullptr, io::record_type<T>(), &values);
  return values;
}

}  // namespace sluice
