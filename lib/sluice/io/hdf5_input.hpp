// Numeric HDF5 datasets as packed rows whose width is known only at run time.
#pragma once
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "sluice/base/function_ref.hpp"
#include "sluice/io/number.hpp"
#include "sluice/io/split.hpp"

namespace sluice::io {

/// Rows run along the first axis. A scalar dataset is one row.
struct Hdf5Split {
  InputFile file;
  std::string dataset;
  std::uint64_t first_row = 0;
  std::uint64_t end_row = 0;
  /// Numbers in a row: the product of the other axes. If one of them is empty, this is 0 and there are no rows.
  std::uint64_t row_width = 1;
};

/// Cuts the dataset along chunk edges. Throws FileError if the file is damaged or not HDF5, if the dataset is not
/// numeric, or if there is no such dataset, listing those there are.
[[nodiscard]] std::vector<Hdf5Split> plan_hdf5_splits(const std::string& path, const std::string& dataset,
                                                      Number wanted, SplitCount count);

/// Passes whole rows of native `wanted` numbers to `consume` in aligned, cache-sized pieces (one row at least), and
/// returns the bytes passed. A piece lasts only for the call. `consume` runs outside HDF5's lock, and may throw
/// anything to stop early. Throws FileError at the first value that `wanted` cannot hold exactly.
std::uint64_t read_hdf5(const Hdf5Split& split, Number wanted, FunctionRef<void(std::span<const std::byte>)> consume);

}  // namespace sluice::io
