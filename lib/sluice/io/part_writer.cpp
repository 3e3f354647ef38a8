#include <unistd.h>

#include "sluice/io/buffer.hpp"
#include "sluice/io/codec.hpp"
#include "sluice/io/file_writer.hpp"
#include "sluice/io/output.hpp"
#include "sluice/io/output_names.hpp"
#include "sluice/io/rename.hpp"

namespace sluice::io {

struct PartWriter::State {
  State(const std::string& folder, std::size_t partition, Compression compression)
      : attempt_path(folder + '/' + new_attempt_name(partition)),
        part_path(folder + '/' + part_name(partition, compression)),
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

  std::string attempt_path;
  std::string part_path;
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

void PartWriter::finish() {
  state_->buffer.flush();
  if (state_->codec) state_->compress({}, true);
  state_->file.sync_and_close();
  rename_over(state_->attempt_path, state_->part_path);
  state_->finished = true;
}

}  // namespace sluice::io
