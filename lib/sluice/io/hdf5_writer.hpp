// An HDF5 file that is open for writing. Each call takes the Hdf5Lock, and throws Hdf5Error.
#pragma once
#include <map>
#include <optional>

#include "sluice/base/buffer.hpp"
#include "sluice/comm/handle.hpp"
#include "sluice/io/hdf5_layout.hpp"
#include "sluice/io/hdf5_library.hpp"

namespace sluice::io {

class Hdf5Writer {
 public:
#if defined(H5_HAVE_PARALLEL) && H5_VERSION_GE(1, 10, 2)
  static constexpr bool kCanBeCollective = true;
#else
  static constexpr bool kCanBeCollective = false;
#endif

  /// Makes the file an empty HDF5 file.
  static void create(const std::string& path);
  /// With a communicator, every call is collective.
  explicit Hdf5Writer(const std::string& path, std::optional<comm::Handle> communicator = {});

  /// Makes the groups above it too.
  void create_dataset(const OutputColumn& column, std::uint64_t rows, int gzip);
  /// For a dataset that was made with no rows.
  void set_rows(const OutputColumn& column, std::uint64_t rows) const;
  /// Where in the file the rows of an uncompressed dataset go, one after another. They may be written there directly.
  [[nodiscard]] std::uint64_t address_of_rows(const OutputColumn& column, std::uint64_t rows) const;
  void write_rows(const OutputColumn& column, std::uint64_t first, std::uint64_t count, const std::byte* encoded) const;
  void write_chunk(const OutputColumn& column, std::uint64_t first_row, ByteSpan compressed) const;

  /// Makes a group of `object` if there is none. A vector or an array becomes an attribute with a shape.
  void write_attribute(const std::string& object, const std::string& name, const RecordType& type,
                       const std::byte* value) const;

  void close();

 private:
  Hdf5Handle file_;
  Hdf5Handle transfer_;
  std::map<std::string, std::pair<Hdf5Handle, Hdf5Handle>> datasets_;  // and their types
};

}  // namespace sluice::io
