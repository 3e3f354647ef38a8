#include "sluice/io/file_writer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "sluice/base/units.hpp"
#include "sluice/io/volume.hpp"

namespace sluice::io {
namespace {
constexpr std::size_t kWriteBackEvery = 8 * kMiB;

void sync(const Descriptor& file, const std::string& path) {
  // EINVAL means that the file system has nothing to sync, as some say of folders.
  if (retry_interrupted([&] { return ::fsync(file.number()); }) != 0 && errno != EINVAL) {
    throw_file_error("write", path);
  }
}

}  // namespace

FileWriter::FileWriter(const std::string& path, int flags, std::uint64_t offset)
    : path_(path), descriptor_(Descriptor::open(path, O_WRONLY | flags)), offset_(offset), write_back_from_(offset) {}

FileWriter FileWriter::create(const std::string& path) { return {path, O_CREAT | O_EXCL, 0}; }

FileWriter FileWriter::open_at(const std::string& path, std::uint64_t offset) { return {path, 0, offset}; }

FileWriter FileWriter::append_to(const std::string& path) {
  FileWriter file(path, O_CREAT, 0);
  const off_t end = ::lseek(file.descriptor_.number(), 0, SEEK_END);
  if (end < 0) throw_file_error("write", path);
  file.offset_ = file.write_back_from_ = static_cast<std::uint64_t>(end);
  return file;
}

void FileWriter::cut_at(std::uint64_t size) {
  if (::ftruncate(descriptor_.number(), static_cast<off_t>(size)) != 0) throw_file_error("write", path_);
  offset_ = write_back_from_ = size;
}

void FileWriter::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::size_t offered = std::min(bytes.size(), kWriteBackEvery);
    const ssize_t count = retry_interrupted(
        [&] { return ::pwrite(descriptor_.number(), bytes.data(), offered, static_cast<off_t>(offset_)); });
    if (count <= 0) throw_file_error("write", path_, count < 0 ? errno : ENOSPC);
    bytes.remove_prefix(static_cast<std::size_t>(count));
    offset_ += static_cast<std::uint64_t>(count);
    if (offset_ - write_back_from_ >= kWriteBackEvery) start_write_back();
  }
}

void FileWriter::start_write_back() {
  if (offset_ == write_back_from_) return;  // a length of 0 would mean the rest of the file
  // Only a hint: the sync that follows reports any failure.
  ::sync_file_range(descriptor_.number(), static_cast<off_t>(write_back_from_),
                    static_cast<off_t>(offset_ - write_back_from_), SYNC_FILE_RANGE_WRITE);
  write_back_from_ = offset_;
}

void FileWriter::sync_and_close() {
  sync(descriptor_, path_);
  close();
}

void FileWriter::hand_over() {
  // A sync on another node cannot reach this one's cache. On a local disk it would only idle a core.
  if (!is_node_local(descriptor_)) return sync_and_close();
  start_write_back();
  close();
}

void FileWriter::close() {
  // NFS reports a full disk or quota as late as this.
  if (::close(descriptor_.release()) != 0 && errno != EINTR) throw_file_error("write", path_);
}

void sync_folder(const std::string& path) { sync(Descriptor::open(path, O_RDONLY | O_DIRECTORY), path); }

}  // namespace sluice::io
