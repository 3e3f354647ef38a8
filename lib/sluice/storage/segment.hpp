// A group of frames that goes to disk as one. This is Sluice's only spill path.
#pragma once
#include <boost/unordered/unordered_flat_map.hpp>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <vector>

#include "sluice/base/radix_sort.hpp"
#include "sluice/base/row_vector.hpp"
#include "sluice/storage/frame.hpp"
#include "sluice/storage/memory_budget.hpp"
#include "sluice/storage/scratch.hpp"

namespace sluice::storage {

/// Memory that frames are copied into, freed with the last segment that has frames there.
struct Slab {
  Charge charge;
  Buffer buffer;
};

/// Takes frames in any order until it is closed, and is then indexed by bucket and map. When evicted it is written
/// out in that order, so that a bucket is one contiguous read. Thread-safe.
class Segment final : public Resident {
 public:
  /// What the index costs for each frame, sorting included.
  static constexpr std::size_t kIndexBytes = 2 * sizeof(SortEntry);

  /// One bucket's frames.
  struct Section {
    BucketId bucket = 0;
    RowTotals totals;
    std::uint64_t first_frame = 0;
    std::uint64_t offset = 0;  ///< on disk
  };

  /// The frames while they are in memory. A reader that holds this may go on after the segment is evicted.
  struct Held {
    Charge index_charge;
    std::vector<std::shared_ptr<Slab>> slabs;
    RowVector<SortEntry> frames;  ///< bucket and map, and the frame's address
  };

  /// Where to find the frames: exactly one is set.
  struct Location {
    std::shared_ptr<const Held> memory;
    std::shared_ptr<const Spill> disk;
  };

  Segment(MemoryBudget& budget, Scratch& scratch);

  /// Adds `frames`, whose stored copies lie end to end from `stored`, in `slab`. False if the segment is closed or
  /// has reached `capacity` bytes; `index_charge` is taken only on success.
  [[nodiscard]] bool try_add(std::span<const Frame> frames, const std::byte* stored, const std::shared_ptr<Slab>& slab,
                             Charge& index_charge, std::size_t capacity);
  void close();
  /// Closes the segment and moves it to disk.
  void evict() override;

  // These need a closed segment.
  [[nodiscard]] Location locate();
  /// In bucket order. The last one only marks the end of the one before it.
  [[nodiscard]] std::span<const Section> sections() const { return sections_; }
  /// Null if the bucket has no frames here.
  [[nodiscard]] const Section* find(BucketId bucket) const;
  [[nodiscard]] const std::set<AttemptId>& attempts() const { return attempts_; }

 private:
  struct Tally {
    RowTotals totals;
    std::uint64_t frames = 0;
    std::uint64_t stored = 0;
  };

  Scratch& scratch_;
  std::mutex mutex_;
  std::mutex spill_mutex_;
  std::shared_ptr<Held> held_ = std::make_shared<Held>();
  std::shared_ptr<const Spill> spill_;
  std::size_t bytes_ = 0;
  boost::unordered_flat_map<BucketId, Tally> tallies_;
  std::set<AttemptId> attempts_;
  std::vector<Section> sections_;  // empty until closed
};

/// The stored frame that an entry of Segment::Held::frames refers to.
[[nodiscard]] inline const std::byte* address_in(const SortEntry& entry) {
  return reinterpret_cast<const std::byte*>(entry.payload);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace sluice::storage
