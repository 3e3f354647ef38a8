// Opens HDF5 files and finds the datasets in them. The caller holds an Hdf5Lock.
#pragma once
#include <string>

#include "sluice/io/hdf5_library.hpp"

namespace sluice::io {

/// Opens for reading, without the file locks that many parallel file systems lack.
[[nodiscard]] Hdf5Handle open_hdf5_file(const std::string& path);

/// Throws FileError, listing the datasets that the file at `path` does have.
[[nodiscard]] Hdf5Handle open_hdf5_dataset(const Hdf5Handle& file, const std::string& path, const std::string& name);

}  // namespace sluice::io
