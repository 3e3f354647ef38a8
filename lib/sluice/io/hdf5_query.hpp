// What to read of HDF5 files.
#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "sluice/base/function_ref.hpp"

namespace sluice {

/// Indices along one axis, as Python's start:end:step. Both bounds are clipped to the axis.
struct AxisRange {
  std::uint64_t start = 0;
  std::uint64_t end = UINT64_MAX;
  std::uint64_t step = 1;
};

}  // namespace sluice

namespace sluice::io {

struct Hdf5Query {
  std::string object;
  /// For the first axes; the others are whole.
  std::vector<AxisRange> select = {};
  bool netcdf = false;
  bool skip_files_without = false;
};

/// The working memory that a reader should stay within if it can, and where it says how much it holds.
struct ReaderMemory {
  std::uint64_t limit;
  FunctionRef<void(std::size_t)> cover;
};

}  // namespace sluice::io
