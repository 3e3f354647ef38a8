// One dataset as the source of C++ values.
#pragma once
#include <optional>
#include <string>

#include "sluice/io/hdf5_conversion.hpp"
#include "sluice/io/hdf5_dataset.hpp"
#include "sluice/io/hdf5_query.hpp"

namespace sluice::io {

[[nodiscard]] Run clip(const AxisRange& range, std::uint64_t extent);
/// Throws Hdf5Error if there are more ranges than axes.
[[nodiscard]] Box selection_in(const Extents& shape, const std::vector<AxisRange>& ranges);

/// Makes room to decode chunks of that size, before any is fetched. Throws MemoryError.
void cover_chunks(ReaderMemory memory, std::uint64_t chunk_bytes, const std::string& path, const std::string& object);

/// Reads rows a band at a time: the chunks that lie side by side over the same rows. So each chunk is decoded once,
/// unless a band is larger than the memory allows. Errors are FileErrors that name the file and the dataset.
class Hdf5Column {
 public:
  /// Rows have the query's ranges on all axes but the first. They go `offset` bytes into each record.
  Hdf5Column(const std::string& path, const std::string& name, Hdf5Handle dataset, const Hdf5Query& query,
             const RecordType& wanted, std::size_t offset);
  /// With no conversion, for take().
  Hdf5Column(std::string path, std::string name, Hdf5Handle dataset, const Hdf5Query& query);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Hdf5Dataset& dataset() const { return *dataset_; }
  [[nodiscard]] std::uint64_t row_bytes() const { return row_bytes_; }
  [[nodiscard]] std::size_t held_bytes() const;
  /// Of the rows last fetched, with their strings and sequences.
  [[nodiscard]] std::uint64_t mean_row_bytes() const { return mean_row_bytes_; }

  /// Begins on these rows, which convert() or take() then gives in order.
  void start(const Run& rows, std::uint64_t memory);
  /// Fetches a band if none is held, and returns how many rows are.
  [[nodiscard]] std::uint64_t fetch();
  void convert(Target records, std::size_t count);
  /// Passes on the next rows as they are stored. They last until a band is fetched.
  [[nodiscard]] Source take(std::size_t count);

 private:
  void naming_errors(FunctionRef<void()> action) const;
  [[nodiscard]] std::uint64_t rows_in_next_band() const;

  std::string path_, name_;
  std::size_t offset_ = 0;
  std::optional<Hdf5Dataset> dataset_;
  Conversion conversion_;
  Box box_;  // of the band
  std::uint64_t row_bytes_ = 0;
  std::uint64_t mean_row_bytes_ = 0;
  std::uint64_t memory_ = 0;
  std::uint64_t rows_left_ = 0;  // after the band
  std::uint64_t converted_ = 0;  // of the band
  Buffer band_;
};

}  // namespace sluice::io
