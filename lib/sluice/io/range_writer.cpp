#include "sluice/io/buffer.hpp"
#include "sluice/io/file_writer.hpp"
#include "sluice/io/output.hpp"

namespace sluice::io {

struct RangeWriter::State {
  State(const std::string& path, std::uint64_t offset) : file(FileWriter::open_at(path, offset)) {}

  FileWriter file;
  WriteBuffer buffer{[this](std::string_view bytes) { file.write(bytes); }};
};

RangeWriter::RangeWriter(const std::string& staged_file, std::uint64_t offset)
    : state_(std::make_unique<State>(staged_file, offset)) {}

RangeWriter::~RangeWriter() = default;

void RangeWriter::write(std::span<const std::byte> bytes) { state_->buffer.write(as_chars(bytes)); }

void RangeWriter::finish(bool durable) {
  state_->buffer.flush();
  durable ? state_->file.sync_and_close() : state_->file.hand_over();
}

}  // namespace sluice::io
