// An HDF5 dataset as N-dimensional blocks. Errors are FileErrors.
#pragma once
#include "sluice/io/hdf5_query.hpp"
#include "sluice/io/record_type.hpp"
#include "sluice/io/split.hpp"

namespace sluice {

/// Where a block lies. Each vector has an element for each axis.
struct BlockPlace {
  std::vector<std::int64_t> start;   ///< its first value's index in the dataset, halo aside
  std::vector<std::int64_t> shape;   ///< without the halo
  std::vector<std::int64_t> before;  ///< the halo's depth on each side
  std::vector<std::int64_t> after;
};

}  // namespace sluice

namespace sluice::io {

struct BlockGrid {
  Hdf5Query query;
  /// Of a block; with none, planning chooses whole chunks that make a few megabytes.
  std::vector<std::uint64_t> shape;
  std::uint64_t halo = 0;
  bool periodic = false;
  // Planning fills these in.
  std::vector<InputFile> files = {};
  std::uint64_t blocks = 0;
  std::uint64_t bytes = 0;
};

/// Also checks that the values can be read as `type`.
void plan_hdf5_blocks(const InputFile& file, const RecordType& type, BlockGrid& grid);

/// Reads the blocks from `first` up to `end`, in row-major order. For each, room(place, count) returns where to put its
/// values, and deliver() follows. Returns the bytes read.
std::uint64_t read_hdf5_blocks(const BlockGrid& grid, std::uint64_t first, std::uint64_t end, const RecordType& type,
                               ReaderMemory memory, FunctionRef<std::byte*(BlockPlace, std::size_t)> room,
                               FunctionRef<void()> deliver);

}  // namespace sluice::io
