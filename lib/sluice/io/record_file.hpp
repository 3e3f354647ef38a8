// Small values on disk that outlive the program: each is whole, or known not to be.
//
// A record is "SLUICE", a 16-bit format version, the payload's 64-bit length, a 64-bit checksum of version, length and
// payload, and the payload. Numbers are little-endian. This much stays the same in every version.
#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "sluice/base/buffer.hpp"
#include "sluice/base/error.hpp"
#include "sluice/base/function_ref.hpp"
#include "sluice/io/file_writer.hpp"

namespace sluice::io {

/// Of all that a checkpoint folder holds: the payloads of records, and the frame files that they refer to.
inline constexpr std::uint16_t kCheckpointFormat = 1;

/// Stored data is not as it was written.
class DamagedFile : public FileError {
 public:
  DamagedFile(const std::string& path, const std::string& cause) : FileError(path + " is damaged: " + cause) {}
};

/// Replaces the file by one record, atomically and durably. One process at a time may write a path.
void write_record_file(const std::string& path, ByteSpan payload);
/// Nothing if there is no such file. Throws DamagedFile, or FileError for a later format.
[[nodiscard]] std::optional<SharedBytes> read_record_file(const std::string& path);

/// A file of records that grows. A record is safe from the death of the process once append() has returned, and from
/// that of the node a little later.
class RecordLog {
 public:
  /// Passes on the records that are there, and cuts the file off at the first that is not whole.
  RecordLog(const std::string& path, FunctionRef<void(const SharedBytes&)> consume);

  void append(ByteSpan payload);

 private:
  FileWriter file_;
};

}  // namespace sluice::io
