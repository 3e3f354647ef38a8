#include "sluice/io/compressed_reader.hpp"

#include <fmt/format.h>

#include "sluice/base/error.hpp"

namespace sluice::io {

CompressedReader::CompressedReader(const FileReader& reader, Compression compression)
    : file_(reader.file()), source_(reader.stream(0, file_.size)), codec_(make_decompressor(compression)) {}

std::size_t CompressedReader::read(std::span<char> out) {
  const std::size_t wanted = out.size();
  while (!out.empty()) {
    if (pending_.empty()) {
      pending_ = {buffer_.chars(), source_({buffer_.chars(), kPieceSize})};
      fetched_ += pending_.size();
    }
    const bool exhausted = pending_.empty();
    const std::size_t room = out.size();
    bool complete = false;
    try {
      complete = codec_->step(pending_, out, exhausted);
    } catch (const Error& error) {
      fail(fmt::format("its compressed data is damaged ({})", error.what()));
    }
    if (exhausted && complete) break;
    if (exhausted && out.size() == room) fail("it is truncated: its compressed data stops short");
  }
  return wanted - out.size();
}

void CompressedReader::fail(std::string_view cause) const {
  throw_file_error("read", file_.path, fmt::format("{} near byte {}", cause, fetched_ - pending_.size()));
}

}  // namespace sluice::io
