// An open numeric HDF5 dataset.
#pragma once
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sluice/io/hdf5_library.hpp"
#include "sluice/io/number.hpp"

namespace sluice::io {

/// Takes the Hdf5Lock for each call, and never holds it between calls.
class Hdf5Dataset {
 public:
  Hdf5Dataset(std::string path, std::string name);

  /// The smallest native type that holds every value of the stored one.
  [[nodiscard]] Number type() const { return type_; }
  [[nodiscard]] std::uint64_t rows() const { return rows_; }
  [[nodiscard]] std::uint64_t row_width() const { return row_width_; }
  /// The chunks' extent along the first axis, or 0 if the dataset is not chunked.
  [[nodiscard]] std::uint64_t chunk_rows() const { return chunk_rows_; }

  /// Reads rows [first, end) as type().
  void read(std::uint64_t first, std::uint64_t end, std::byte* out) const;

  /// Throws FileError naming the file and the dataset.
  [[noreturn]] void fail(std::string_view cause) const;

 private:
  template <class Result>
  Result checked(Result result) const;
  [[nodiscard]] Number native_number(const Hdf5Handle& stored) const;
  [[nodiscard]] std::string read_failure() const;

  std::string path_;
  std::string name_;
  Hdf5Handle file_;
  Hdf5Handle dataset_;
  Hdf5Handle creation_;
  std::vector<hsize_t> shape_;
  Number type_ = Number::u8;
  std::uint64_t rows_ = 0;
  std::uint64_t row_width_ = 1;
  std::uint64_t chunk_rows_ = 0;
};

}  // namespace sluice::io
