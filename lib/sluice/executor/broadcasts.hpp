// The values of the broadcast variables, in this process.
#pragma once
#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "sluice/base/buffer.hpp"

namespace sluice::executor {

/// Thread-safe.
class Broadcasts {
 public:
  using Value = std::shared_ptr<const void>;
  using Decoder = Value (*)(const SharedBytes&);

  /// The driver's own copy, which needs no decoding.
  void add(std::uint64_t id, Value value);
  /// Does nothing if the variable is already here.
  void add_encoded(std::uint64_t id, SharedBytes bytes);

  /// Decodes the value on first use. Cheap enough to call for each record. Throws UsageError once it is retracted.
  [[nodiscard]] const void* value(std::uint64_t id, Decoder decode) {
    thread_local std::array<Recent, 8> recents{};
    Recent& recent = recents[id % recents.size()];
    const std::uint64_t generation = generation_.load(std::memory_order_acquire);
    if (recent.id != id || recent.generation != generation) [[unlikely]]
      recent = {id, generation, look_up(id, decode)};
    return recent.value;
  }

  /// A cancelled task may still be reading the value, so its memory waits for free_retracted().
  void retract(std::uint64_t id);
  /// Call it when no task is running.
  void free_retracted();
  void clear();

 private:
  struct Recent {
    std::uint64_t id, generation;
    const void* value;
  };
  struct Entry {
    std::mutex decoding;
    SharedBytes bytes;
    Value value;
  };

  [[nodiscard]] const void* look_up(std::uint64_t id, Decoder decode);

  std::mutex mutex_;
  std::map<std::uint64_t, std::shared_ptr<Entry>> entries_;
  std::vector<std::shared_ptr<Entry>> retracted_;
  std::atomic<std::uint64_t> generation_{1};
};

/// A Broadcast is a plain id, so its value has to be found from anywhere in the process.
[[nodiscard]] inline Broadcasts& broadcasts() {
  static auto* const all = new Broadcasts;  // never destroyed: an abandoned task may outlive main
  return *all;
}

}  // namespace sluice::executor
