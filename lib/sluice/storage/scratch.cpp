#include "sluice/storage/scratch.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <boost/icl/interval_set.hpp>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "sluice/base/error.hpp"
#include "sluice/base/resources.hpp"
#include "sluice/storage/scratch_folder.hpp"

namespace sluice::storage {
namespace {

constexpr std::uint64_t kPage = 4 * kKiB;
thread_local std::uint64_t written_here = 0;

using Extent = boost::icl::right_open_interval<std::uint64_t>;

[[noreturn]] void fail(const char* verb, const std::string& folder, int error) {
  const bool full = error == ENOSPC || error == EDQUOT || error == EFBIG;
  throw FileError(fmt::format("cannot {} scratch data in {} on {}: {}; {}", verb, folder, host_name(),
                              std::generic_category().message(error),
                              full ? "the scratch disk is full, so free some space or point --scratch at a larger one"
                                   : "point --scratch at a folder that you can write to"));
}

}  // namespace

struct Scratch::File {
  explicit File(const std::string& folder) {
    std::string name = folder + "/.sluice-XXXXXX";
    descriptor = mkostemp(name.data(), O_CLOEXEC);
    if (descriptor < 0) fail("create", folder, errno);
    unlink(name.c_str());
    free.add(Extent(0, std::uint64_t{1} << 62U));
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { close(descriptor); }

  int descriptor;
  bool borrowed = false;  // file systems let one thread at a time write to a file
  boost::icl::interval_set<std::uint64_t, std::less, Extent> free;
};

Scratch::Scratch(std::string folder) : folder_(std::move(folder)) {}
Scratch::~Scratch() = default;

std::uint64_t Scratch::written_by_this_thread() { return written_here; }

Scratch::File& Scratch::borrow_file() {
  const std::scoped_lock lock(mutex_);
  if (!folder_checked_) folder_ = prepare_scratch_folder(folder_);
  folder_checked_ = true;
  auto idle = std::ranges::find_if(files_, [](const auto& file) { return !file->borrowed; });
  if (idle == files_.end()) idle = files_.insert(files_.end(), std::make_unique<File>(folder_));
  (*idle)->borrowed = true;
  return **idle;
}

Spill::Spill(Scratch& scratch, std::uint64_t size) : scratch_(scratch), file_(scratch.borrow_file()), size_(size) {
  const std::scoped_lock lock(scratch_.mutex_);
  const std::uint64_t length = round_up(size, kPage);
  start_ = std::find_if(file_.free.begin(), file_.free.end(), [length](const Extent& extent) {
             return boost::icl::length(extent) >= length;
           })->lower();
  file_.free.subtract(Extent(start_, start_ + length));
  if (size == 0) file_.borrowed = false;
}

Spill::~Spill() {
  const std::uint64_t length = round_up(size_, kPage);
  // Where the file system cannot punch holes, the space is still reused.
  fallocate(file_.descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(start_),
            static_cast<off_t>(length));
  if (written_ < size_) return_file();
  const std::scoped_lock lock(scratch_.mutex_);
  file_.free.add(Extent(start_, start_ + length));
}

void Spill::return_file() {
  const std::scoped_lock lock(scratch_.mutex_);
  file_.borrowed = false;
}

void Spill::append(ByteSpan bytes) {
  while (!bytes.empty()) {
    const ssize_t done = pwrite(file_.descriptor, bytes.data(), bytes.size(), static_cast<off_t>(start_ + written_));
    if (done < 0 && errno == EINTR) continue;
    if (done < 0) fail("write", scratch_.folder_, errno);
    const auto count = static_cast<std::size_t>(done);
    bytes = bytes.subspan(count);
    written_ += count;
    written_here += count;
    if (written_ == size_) return_file();
  }
}

void Spill::read(std::uint64_t offset, std::span<std::byte> into) const {
  while (!into.empty()) {
    const ssize_t done = pread(file_.descriptor, into.data(), into.size(), static_cast<off_t>(start_ + offset));
    if (done < 0 && errno == EINTR) continue;
    if (done <= 0) fail("read", scratch_.folder_, done == 0 ? EIO : errno);
    into = into.subspan(static_cast<std::size_t>(done));
    offset += static_cast<std::uint64_t>(done);
  }
}

}  // namespace sluice::storage
