#include "sluice/io/record_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <filesystem>

#include "sluice/base/hash.hpp"
#include "sluice/io/file_reader.hpp"
#include "sluice/io/rename.hpp"

namespace sluice::io {
namespace {
namespace fs = std::filesystem;
static_assert(std::endian::native == std::endian::little);

constexpr std::array<char, 6> kMagic{'S', 'L', 'U', 'I', 'C', 'E'};

struct Header {
  std::array<char, 6> magic = kMagic;
  std::uint16_t version = kCheckpointFormat;
  std::uint64_t length = 0;
  std::uint64_t checksum = 0;

  [[nodiscard]] std::uint64_t checksum_with(ByteSpan payload) const {
    return mix(mix(version, length), hash_bytes(payload.data(), payload.size()));
  }
};

void write_record(FileWriter& file, ByteSpan payload) {
  Header header{.length = payload.size()};
  header.checksum = header.checksum_with(payload);
  file.write(as_chars(std::as_bytes(std::span(&header, 1))));
  file.write(as_chars(payload));
}

/// Moves `offset` past the record, unless there is no whole one there.
std::optional<SharedBytes> read_record(const FileReader& file, std::uint64_t& offset) {
  Header header;
  const std::uint64_t rest = file.file().size - offset;
  if (rest < sizeof header) return std::nullopt;
  file.read_at(offset, {reinterpret_cast<char*>(&header), sizeof header});
  if (header.magic != kMagic || header.length > rest - sizeof header) return std::nullopt;
  Buffer buffer(header.length);
  file.read_at(offset + sizeof header, {reinterpret_cast<char*>(buffer.data()), buffer.size()});
  SharedBytes payload(std::move(buffer), header.length);
  if (header.checksum != header.checksum_with(payload.bytes())) return std::nullopt;
  if (header.version > kCheckpointFormat) {
    throw_file_error("read", file.file().path,
                     fmt::format("it has format {}, and this Sluice reads up to {}; use the newer Sluice that wrote "
                                 "it, or another checkpoint folder",
                                 header.version, kCheckpointFormat));
  }
  offset += sizeof header + header.length;
  return payload;
}

FileWriter open_after_last_record(const std::string& path, FunctionRef<void(const SharedBytes&)> consume) {
  FileWriter writer = FileWriter::append_to(path);
  const InputFile file = describe_file(path);
  const FileReader reader(file);
  std::uint64_t end = 0;
  while (const auto payload = read_record(reader, end)) consume(*payload);
  writer.cut_at(end);
  return writer;
}

}  // namespace

void write_record_file(const std::string& path, ByteSpan payload) {
  const fs::path folder = fs::path(path).parent_path();
  const std::string draft = folder / ('.' + fs::path(path).filename().string());
  FileWriter file = FileWriter::append_to(draft);
  file.cut_at(0);
  write_record(file, payload);
  file.sync_and_close();
  rename_over(draft, path);
  sync_folder(folder);
}

std::optional<SharedBytes> read_record_file(const std::string& path) {
  if (!fs::exists(path)) return std::nullopt;
  const InputFile file = describe_file(path);
  std::uint64_t end = 0;
  auto payload = read_record(FileReader(file), end);
  if (!payload || end != file.size) throw DamagedFile(path, "its length or checksum is wrong");
  return payload;
}

RecordLog::RecordLog(const std::string& path, FunctionRef<void(const SharedBytes&)> consume)
    : file_(open_after_last_record(path, consume)) {}

void RecordLog::append(ByteSpan payload) { write_record(file_, payload); }

}  // namespace sluice::io
