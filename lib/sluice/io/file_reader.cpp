#include "sluice/io/file_reader.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

namespace sluice::io {

InputFile to_input_file(std::string path, const struct stat& status) {
  return {.path = std::move(path),
          .size = static_cast<std::uint64_t>(status.st_size),
          // Unsigned, so that a date past the year 2262 wraps instead of overflowing.
          .modified_ns = static_cast<std::int64_t>(static_cast<std::uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 +
                                                   static_cast<std::uint64_t>(status.st_mtim.tv_nsec))};
}

void check_unchanged(std::span<const InputFile> files) {
  for (const InputFile& file : files) const FileReader opened(file);
}

FileReader::FileReader(const InputFile& file) : file_(file), descriptor_(Descriptor::open(file.path, O_RDONLY)) {
  check_unchanged();
}

void FileReader::read_at(std::uint64_t offset, std::span<char> out) const {
  while (!out.empty()) {
    const ssize_t count = retry_interrupted(
        [&] { return ::pread(descriptor_.number(), out.data(), out.size(), static_cast<off_t>(offset)); });
    if (count < 0) {
      const int error = errno;
      throw_file_error(fmt::format("read byte {} of", offset), file_.path, error);
    }
    if (count == 0) {
      check_unchanged();
      throw_file_error("read", file_.path,
                       fmt::format("it ends at byte {} though its size is given as {}; copy it to a regular file first",
                                   offset, file_.size));
    }
    offset += static_cast<std::uint64_t>(count);
    out = out.subspan(static_cast<std::size_t>(count));
  }
}

ByteSource FileReader::stream(std::uint64_t begin, std::uint64_t end) const {
  return [this, offset = begin, end](std::span<char> out) mutable {
    const std::size_t count = std::min<std::uint64_t>(out.size(), end - offset);
    read_at(offset, out.first(count));
    offset += count;
    return count;
  };
}

void FileReader::check_unchanged() const {
  struct stat status = {};
  if (::fstat(descriptor_.number(), &status) != 0) throw_file_error("read", file_.path);
  const InputFile now = to_input_file(file_.path, status);
  if (now == file_) return;
  const std::string change = now.size == file_.size ? "its modification time differs"
                                                    : fmt::format("from {} to {} bytes", file_.size, now.size);
  throw_file_error("read", file_.path,
                   fmt::format("it changed after it was listed ({}); input must stay as it is while in use", change));
}

}  // namespace sluice::io
