#include <unistd.h>

#include "sluice/io/buffer.hpp"
#include "sluice/io/codec.hpp"
#include "sluice/io/file_writer.hpp"
#include "sluice/io/output.hpp"
#include "sluice/io/output_names.hpp"

namespace sluice::io {

struct PartWriter::State {
  State(const std::string& folder, std::size_t partition, Compression compression)
      : name(new_attempt_name(partition, compression)),
        attempt_path(folder + '/' + name),
        codec(compression == Compression::none ? nullptr : make_compressor(compression)),
        compressed(codec ? kPieceSize : 0),
        buffer([this](std::string_view bytes) { codec ? compress(bytes, false) : file.write(bytes); }),
        file(FileWriter::create(attempt_path)) {}

  void compress(std::string_view bytes, bool last) {
    for (bool complete = false; last ? !complete : !bytes.empty();) {
      std::span<char> room(compressed.chars(), kPieceSize);
      complete = codec->step(bytes, room, last);
      file.write({compressed.chars(), room.data()});
    }
  }

  std::string name;
  std::string attempt_path;
  std::unique_ptr<Codec> codec;
  AlignedBuffer compressed;
  WriteBuffer buffer;
  FileWriter file;
  bool finished = false;
};

PartWriter::PartWriter(const std::string& staged_folder, std::size_t partition, Compression compression)
    : state_(std::make_unique<State>(staged_folder, partition, compression)) {}

PartWriter::~PartWriter() {
  if (!state_->finished) ::unlink(state_->attempt_path.c_str());
}

void PartWriter::write(std::string_view bytes) { state_->buffer.write(bytes); }

std::string PartWriter::finish() {
  state_->buffer.flush();
  if (state_->codec) state_->compress({}, true);
  state_->file.sync_and_close();
  state_->finished = true;
  return state_->name;
}

}  // namespace sluice::io
