// Disk space for what does not fit in memory.
#pragma once
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "sluice/base/buffer.hpp"

namespace sluice::storage {

/// A rank's scratch space: a few files that have no name, so that nobody else can open them and they vanish however
/// the process ends. There are as many as threads that write at once, whatever the number of partitions. Nothing is
/// touched until the first write. Thread-safe.
class Scratch {
 public:
  /// An empty `folder` stands for the node's local disk.
  explicit Scratch(std::string folder);
  ~Scratch();

  /// The bytes that the calling thread has written to any scratch space.
  [[nodiscard]] static std::uint64_t written_by_this_thread();

 private:
  friend class Spill;
  struct File;

  [[nodiscard]] File& borrow_file();

  std::mutex mutex_;
  std::string folder_;
  bool folder_checked_ = false;
  std::vector<std::unique_ptr<File>> files_;
};

/// A stretch of scratch space, written once and then read by any number of threads. Errors are FileErrors.
class Spill {
 public:
  /// Exactly `size` bytes must be appended before anything is read.
  Spill(Scratch& scratch, std::uint64_t size);
  Spill(const Spill&) = delete;
  Spill& operator=(const Spill&) = delete;
  ~Spill();

  void append(ByteSpan bytes);
  void read(std::uint64_t offset, std::span<std::byte> into) const;

 private:
  void return_file();

  Scratch& scratch_;
  Scratch::File& file_;
  const std::uint64_t size_;
  std::uint64_t start_ = 0;
  std::uint64_t written_ = 0;
};

}  // namespace sluice::storage
