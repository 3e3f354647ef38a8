// An HDF5 datatype, taken apart so that values can be converted outside the library's lock.
#pragma once
#include <cstdint>
#include <functional>
#include <map>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "sluice/io/hdf5_library.hpp"
#include "sluice/io/number.hpp"

namespace sluice::io {

using Extents = std::vector<std::uint64_t>;

[[nodiscard]] inline std::uint64_t product(std::span<const std::uint64_t> extents) {
  return std::accumulate(extents.begin(), extents.end(), std::uint64_t{1}, std::multiplies());
}

struct StoredType {
  enum class Kind : std::uint8_t { number, fixed_string, string, sequence, compound, other };

  Kind kind = Kind::other;
  /// The type is an array of these extents, and all else here is about one element.
  Extents extents = {};
  std::size_t size = 0;
  Number number = Number::u8;  ///< f32 for half precision too
  bool swapped = false;
  std::map<std::int64_t, std::string> labels = {};  ///< of an enum
  H5T_str_t padding = H5T_STR_NULLPAD;
  /// A compound's members, or a sequence's element.
  std::vector<StoredType> parts = {};
  // As a member.
  std::string name = {};
  std::size_t offset = 0;

  [[nodiscard]] std::size_t whole_size() const { return size * product(extents); }
  /// The type of an array of these.
  [[nodiscard]] StoredType repeated(std::span<const std::uint64_t> outer) const;
  /// Such as "3 x float64" or "{id: int32, name: string}".
  [[nodiscard]] std::string describe() const;
};

/// How the values of a dataset or an attribute are to be read. Needs the lock.
struct ReadableType {
  explicit ReadableType(hid_t in_file);

  Hdf5Handle in_memory;
  StoredType layout;  ///< in memory
  /// The bytes in the file are those in memory, so they can be fetched without the library.
  bool raw = true;
};

/// Empty for a scalar. Needs the lock.
[[nodiscard]] Extents extents_of(hid_t space);

}  // namespace sluice::io
