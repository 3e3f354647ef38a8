// HDF5 data as rows along its first axis: a dataset's, or those of a group's datasets side by side. Errors are
// FileErrors.
#pragma once
#include <span>

#include "sluice/io/hdf5_query.hpp"
#include "sluice/io/record_type.hpp"
#include "sluice/io/split.hpp"

namespace sluice::io {

/// What planning needs to know of one file.
struct Hdf5Survey {
  std::vector<InputFile> files;  ///< itself, and then any that links or virtual datasets lead to
  bool found = true;
  std::uint64_t rows = 0;
  std::uint64_t chunk_rows = 1;
  std::uint64_t row_bytes = 0;
  std::uint64_t row_values = 1;
};

/// Also checks that the rows can be read as `type`.
[[nodiscard]] Hdf5Survey survey_hdf5(const InputFile& file, const Hdf5Query& query, const RecordType& type);

/// Rows of one file.
struct Hdf5Range {
  std::vector<InputFile> files;
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  std::uint64_t step = 1;
  std::uint64_t rows_before = 0;  ///< in earlier files
};

/// The files are laid end to end, and the query's first range applies to the whole. Cuts follow chunk edges.
[[nodiscard]] std::vector<std::vector<Hdf5Range>> plan_hdf5_rows(std::span<const Hdf5Survey> surveys,
                                                                 const Hdf5Query& query, SplitCount count);

/// Fills up to `capacity` existing `records` at a time, and calls deliver(index, count), outside HDF5's lock, with the
/// first one's index among the rows of all files. Returns the bytes read.
std::uint64_t read_hdf5_rows(const Hdf5Range& range, const Hdf5Query& query, const RecordType& type, std::byte* records,
                             std::size_t capacity, ReaderMemory memory,
                             FunctionRef<void(std::uint64_t, std::size_t)> deliver);

}  // namespace sluice::io
