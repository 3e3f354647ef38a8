// How records are laid out in an HDF5 file.
#pragma once
#include <memory_resource>
#include <optional>
#include <string>
#include <vector>

#include "sluice/io/record_type.hpp"
#include "sluice/io/strided.hpp"

namespace sluice {

struct Hdf5Output {
  /// From 1 to 9 to shuffle and deflate.
  int gzip = 0;
  /// With 0, a chunk is about a megabyte.
  std::uint64_t chunk_rows = 0;
  /// The other axes, for rows that are vectors or arrays with that many values. Without it, vectors are ragged.
  std::vector<std::uint64_t> row_shape = {};
  /// Writes a group with a dataset for each member of the rows' struct, not one dataset of compounds.
  bool as_group = false;
  /// Whether to write through MPI-IO, if HDF5 and the rows' type allow it. By default, when the ranks span nodes.
  std::optional<bool> collective = {};
};

}  // namespace sluice

namespace sluice::io {

/// Members are packed. Strings and vectors are HDF5's pointers.
[[nodiscard]] std::size_t stored_size(const RecordType& type);

/// One dataset or attribute.
struct OutputColumn {
  /// Outer arrays become axes. Throws UsageError for what cannot be stored.
  OutputColumn(std::string path, const RecordType& row, std::vector<std::uint64_t> shape);

  /// Strings stay where they are, and the elements of vectors go to `heap`.
  void encode(Source records, std::size_t count, std::byte* out, std::pmr::memory_resource& heap) const;

  std::string name;
  const RecordType* type;   ///< of a row
  const RecordType* value;  ///< of one value of a row
  std::size_t offset = 0;   ///< of the row in a record
  std::vector<std::uint64_t> row_shape;
  std::size_t row_bytes = 0;
  bool has_heap = false;
  std::uint64_t chunk_rows = 1;
};

[[nodiscard]] std::vector<OutputColumn> lay_out(const std::string& name, const RecordType& type,
                                                const Hdf5Output& output, std::uint64_t rows);

}  // namespace sluice::io
