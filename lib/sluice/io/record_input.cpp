#include "sluice/io/record_input.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sluice/base/error.hpp"
#include "sluice/io/buffer.hpp"
#include "sluice/io/file_format.hpp"
#include "sluice/io/file_reader.hpp"
#include "sluice/io/split_plan.hpp"

namespace sluice::io {
namespace {
void check_record_size(std::size_t record_size) {
  if (record_size == 0) throw UsageError("the record size must be at least 1 byte");
}
}  // namespace

std::vector<Split> plan_record_splits(std::span<const InputFile> files, std::size_t record_size, SplitCount count) {
  check_record_size(record_size);
  for (const InputFile& file : files) {
    // A record may start with any bytes, so only the name can tell.
    if (is_named_as_compressed(file.path)) {
      throw_file_error("read", file.path, "binary records cannot be read from a compressed file; unpack it first");
    }
    if (const std::uint64_t leftover = file.size % record_size; leftover != 0) {
      throw_file_error("read", file.path,
                       fmt::format("its {} bytes are not a whole number of {}-byte records ({} left over)", file.size,
                                   record_size, leftover));
    }
  }
  return plan_splits(files, record_size, count);
}

std::uint64_t read_records(const Split& split, std::size_t record_size,
                           FunctionRef<void(std::span<const std::byte>)> consume) {
  check_record_size(record_size);
  const std::size_t piece_size = std::max<std::size_t>(1, kPieceSize / record_size) * record_size;
  const AlignedBuffer buffer(piece_size);
  std::uint64_t bytes = 0;
  for (const FileRange& range : split) {
    const FileReader reader(range.file);
    const ByteSource source = reader.stream(range.begin, range.end);
    while (const std::size_t count = source({buffer.chars(), piece_size})) consume({buffer.data(), count});
    reader.check_unchanged();
    bytes += range.end - range.begin;
  }
  return bytes;
}

}  // namespace sluice::io
