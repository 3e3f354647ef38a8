// Storing frames: in memory while the budget allows, and on disk beyond that.
#pragma once
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "sluice/base/function_ref.hpp"
#include "sluice/storage/frame_set.hpp"
#include "sluice/storage/memory_budget.hpp"
#include "sluice/storage/scratch.hpp"

namespace sluice::storage {

struct Slab;

/// A rank's memory and disk. It must outlive everything that is stored in it.
struct Space {
  Space(std::size_t memory, unsigned slot_count, std::string scratch_folder)
      : slots(slot_count), budget(memory, slot_count), scratch(std::move(scratch_folder)) {}

  unsigned slots;
  MemoryBudget budget;
  Scratch scratch;
};

/// Thread-safe.
class FrameStore {
 public:
  explicit FrameStore(Space& space) : space_(space) {}

  /// Copies the frames in.
  void add(std::span<const Frame> frames);

  /// Everything added so far. More may be added afterwards.
  [[nodiscard]] FrameSet seal();
  /// The same, after discarding for good the frames of attempts that `keeps` turns down.
  [[nodiscard]] FrameSet seal(FunctionRef<bool(AttemptId)> keeps);

 private:
  /// The slab that one thread is filling. Threads that shared one would both stall on each new huge page.
  struct Arena {
    std::thread::id thread;
    std::weak_ptr<Slab> slab;
    std::size_t used = 0;
    std::size_t allocated = 0;
  };

  [[nodiscard]] std::pair<std::shared_ptr<Slab>, std::byte*> allocate(std::size_t size);
  [[nodiscard]] Arena& own_arena();
  void add_to_one_slab(std::span<const Frame> frames, std::size_t size);

  Space& space_;
  std::mutex mutex_;
  FrameSet::Segments segments_;
  std::vector<Arena> arenas_;
};

}  // namespace sluice::storage
