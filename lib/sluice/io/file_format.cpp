#include "sluice/io/file_format.hpp"

#include <array>

#include "sluice/io/descriptor.hpp"

namespace sluice::io {
namespace {
using namespace std::string_view_literals;

/// A '?' in `signature` stands for any byte.
bool matches(std::string_view bytes, std::string_view signature) {
  if (bytes.size() < signature.size()) return false;
  for (std::size_t i = 0; i < signature.size(); ++i) {
    if (signature[i] != '?' && signature[i] != bytes[i]) return false;
  }
  return true;
}

struct OtherFormat {
  std::string_view signature;
  std::string_view advice;
};

constexpr std::string_view kUtf32 = "it is UTF-32 text; convert it with `iconv -f UTF-32 -t UTF-8`";
constexpr std::string_view kUtf16 = "it is UTF-16 text; convert it with `iconv -f UTF-16 -t UTF-8`";
constexpr std::string_view kBzip2 = "it is compressed with bzip2; unpack it with `bunzip2`, or use gzip or zstd";
constexpr std::string_view kZip = "it is a zip archive; unpack it with `unzip`, or use gzip or zstd";

// UTF-32 comes first, as its little-endian mark begins with UTF-16's.
constexpr auto kOtherFormats = std::to_array<OtherFormat>({
    {"\xFF\xFE\0\0"sv, kUtf32},
    {"\0\0\xFE\xFF"sv, kUtf32},
    {"\xFF\xFE", kUtf16},
    {"\xFE\xFF", kUtf16},
    {"BZh?1AY&SY", kBzip2},
    {"BZh?\x17rE8P\x90", kBzip2},
    {"PK\x03\x04", kZip},
    {"PK\x05\x06", kZip},
    {"\3757zXZ\0"sv, "it is compressed with xz; unpack it with `unxz`, or use gzip or zstd"},
    {"\x04\x22\x4D\x18", "it is compressed with LZ4; unpack it with `unlz4`, or use gzip or zstd"},
    {"\x89HDF\r\n\x1A\n", "it is an HDF5 file, not text; read one of its datasets instead"},
    {"PAR1\x15", "it is a Parquet file, not text"},
});

}  // namespace

std::string_view extension_of(Compression compression) {
  if (compression == Compression::none) return "";
  return compression == Compression::gzip ? ".gz" : ".zst";
}

bool is_named_as_compressed(std::string_view path) {
  return path.ends_with(extension_of(Compression::gzip)) || path.ends_with(extension_of(Compression::zstd));
}

Compression compression_of(std::string_view first_bytes) {
  if (matches(first_bytes, "\x1F\x8B")) return Compression::gzip;
  // pzstd starts its files with a skippable frame.
  const bool skippable_frame = matches(first_bytes, "?\x2A\x4D\x18") && (first_bytes[0] & 0xF0) == 0x50;
  return skippable_frame || matches(first_bytes, "\x28\xB5\x2F\xFD") ? Compression::zstd : Compression::none;
}

void refuse_unless_text(std::string_view first_bytes, std::string_view path) {
  for (const auto& [signature, advice] : kOtherFormats) {
    if (matches(first_bytes, signature)) throw_file_error("read", path, advice);
  }
  if (compression_of(first_bytes) != Compression::none) {
    throw_file_error("read", path, "it is compressed twice; unpack it once first");
  }
}

}  // namespace sluice::io
