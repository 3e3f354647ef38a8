// The files behind a dataset, which HDF5 reads as zeros if they are not there.
#pragma once
#include <vector>

#include "sluice/io/file_list.hpp"
#include "sluice/io/hdf5_library.hpp"

namespace sluice::io {

/// The file that holds the dataset, and those of its parts if it is virtual or stored externally. Throws Hdf5Error if a
/// part is missing, too small, or of a wider type. Needs the lock.
[[nodiscard]] std::vector<InputFile> files_behind(hid_t dataset);

}  // namespace sluice::io
