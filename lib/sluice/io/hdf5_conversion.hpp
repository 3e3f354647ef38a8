// From values as HDF5 lays them out to C++ values, a member at a time over many rows.
#pragma once
#include <functional>
#include <string>
#include <vector>

#include "sluice/io/hdf5_type.hpp"
#include "sluice/io/record_type.hpp"
#include "sluice/io/strided.hpp"

namespace sluice::io {

/// The attributes of a NetCDF variable that say what its stored numbers mean.
struct Packing {
  std::vector<long double> missing;
  double scale = 1;
  double offset = 0;
};

/// A conversion throws this for the first value that it would change.
struct LostValue {
  const std::byte* source;
  std::string cause;  ///< such as "holds 2.5, which int64 cannot represent"
};

using Conversion = std::function<void(Source, Target, std::size_t count)>;

/// Throws Hdf5Error if the types do not fit.
[[nodiscard]] Conversion conversion_between(const StoredType& stored, const RecordType& wanted,
                                            const Packing* packing = nullptr);

}  // namespace sluice::io
