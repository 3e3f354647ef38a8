#include "sluice/io/frame_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>

#include "sluice/base/hash.hpp"
#include "sluice/base/resources.hpp"
#include "sluice/io/buffer.hpp"
#include "sluice/io/file_writer.hpp"
#include "sluice/io/output_names.hpp"
#include "sluice/io/record_file.hpp"

namespace sluice::io {
namespace {

struct StoredHeader {
  storage::BucketId bucket;
  std::uint32_t rows;
  std::uint64_t size;
  std::uint64_t checksum;

  [[nodiscard]] std::uint64_t checksum_with(std::uint64_t previous, const std::byte* data) const {
    return mix(mix(previous, std::uint64_t{bucket} << 32U | rows), hash_bytes(data, size));
  }
};

FileWriter append_in(const std::string& folder, const std::string& name) {
  if (::mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) {
    if (errno != ENOENT) throw_file_error("create", folder);
    throw_file_error(
        "create", folder,
        fmt::format("its parent is not there on {}; every rank must see the checkpoint folder", host_name()));
  }
  return FileWriter::append_to(folder + '/' + name);
}

std::string file_name(unsigned slot) {
  static const std::string process = unique_suffix();
  return fmt::format("{}-{}.frames", process, slot);
}

/// Reads a stretch in large pieces. Other stretches may be added to the file meanwhile.
class Window {
 public:
  Window(std::string path, const Stretch& stretch)
      : path_(std::move(path)), at_(stretch.offset), end_(stretch.offset + stretch.size), start_(at_), filled_(at_) {
    if (::access(path_.c_str(), F_OK) != 0 && errno == ENOENT) throw DamagedFile(path_, "it is missing");
    file_ = Descriptor::open(path_, O_RDONLY);
  }

  [[nodiscard]] bool done() const { return at_ == end_; }
  [[noreturn]] void fail(const char* cause) const {
    throw DamagedFile(path_, fmt::format("{} near byte {}", cause, at_));
  }

  /// The bytes are valid until the next call.
  const std::byte* take(std::uint64_t size) {
    if (size > end_ - at_) fail("a length is wrong");
    if (at_ + size > filled_) fill(std::max<std::uint64_t>(size, std::min<std::uint64_t>(kPieceSize, end_ - at_)));
    return buffer_.data() + (std::exchange(at_, at_ + size) - start_);
  }

 private:
  void fill(std::uint64_t size) {
    if (buffer_.size() < size) buffer_ = Buffer(size);
    for (start_ = filled_ = at_; filled_ < start_ + size;) {
      const ssize_t count = retry_interrupted([&] {
        return ::pread(file_.number(), buffer_.data() + (filled_ - start_), start_ + size - filled_,
                       static_cast<off_t>(filled_));
      });
      if (count < 0) throw_file_error("read", path_);
      if (count == 0) fail("it is cut short");
      filled_ += static_cast<std::uint64_t>(count);
    }
  }

  std::string path_;
  Descriptor file_;
  Buffer buffer_;
  std::uint64_t at_, end_;
  std::uint64_t start_, filled_;  // of the buffer, in the file
};

}  // namespace

struct FrameFileWriter::State {
  State(const std::string& folder, const std::string& name)
      : file(append_in(folder, name)),
        stretch{name, file.offset(), 0, mix(hash_bytes(name.data(), name.size()), file.offset())},
        checksum(stretch.seed) {}

  FileWriter file;
  Stretch stretch;
  std::uint64_t checksum;
  WriteBuffer buffer{[this](std::string_view bytes) { file.write(bytes); }};
};

FrameFileWriter::FrameFileWriter(const std::string& folder, unsigned slot)
    : state_(std::make_unique<State>(folder, file_name(slot))) {}

FrameFileWriter::~FrameFileWriter() = default;

void FrameFileWriter::write(const storage::Frame& frame) {
  constexpr std::array<char, storage::kFrameAlignment> kZeros{};
  StoredHeader header{frame.header.bucket, frame.header.rows, frame.header.size, 0};
  header.checksum = state_->checksum = header.checksum_with(state_->checksum, frame.data);
  state_->buffer.write(as_chars(std::as_bytes(std::span(&header, 1))));
  state_->buffer.write(as_chars(frame.bytes()));
  state_->buffer.write({kZeros.data(), round_up(header.size, kZeros.size()) - header.size});
}

Stretch FrameFileWriter::finish() {
  state_->buffer.flush();
  state_->stretch.size = state_->file.offset() - state_->stretch.offset;
  state_->file.hand_over();
  return state_->stretch;
}

void read_frames(const std::string& folder, const Stretch& stretch, FunctionRef<void(const storage::Frame&)> consume) {
  Window window(folder + '/' + stretch.file, stretch);
  for (std::uint64_t checksum = stretch.seed; !window.done();) {
    StoredHeader header{};
    std::memcpy(&header, window.take(sizeof header), sizeof header);
    if (header.size > stretch.size) window.fail("a length is wrong");
    const std::byte* const data = window.take(round_up(header.size, storage::kFrameAlignment));
    checksum = header.checksum_with(checksum, data);
    if (checksum != header.checksum) window.fail("a checksum is wrong");
    consume({{header.bucket, 0, 0, header.rows, header.size}, data});
  }
}

void sync_files(const std::string& folder) {
  for (const auto& entry : std::filesystem::directory_iterator(folder))
    FileWriter::open_at(entry.path(), 0).sync_and_close();
  sync_folder(folder);
}

}  // namespace sluice::io
