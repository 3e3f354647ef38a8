// The shuffle blocks that this rank's map tasks have written.
#pragma once
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "sluice/comm/collectives.hpp"
#include "sluice/storage/frame_store.hpp"

namespace sluice::shuffle {

/// Frames are stamped with their attempt, and none is visible until the driver has named the attempts that count.
/// So a failed, cancelled or repeated attempt leaves no trace. Thread-safe.
class MapOutputs {
 public:
  explicit MapOutputs(storage::Space& space) : space_(space) {}

  [[nodiscard]] std::shared_ptr<storage::FrameStore> store_for(DatasetId shuffle);
  /// Makes the frames of the `kept` attempts readable, and discards all others.
  storage::FrameSet seal(DatasetId shuffle, std::vector<AttemptId> kept);
  /// As last sealed.
  [[nodiscard]] storage::FrameSet frames(DatasetId shuffle);
  void erase(DatasetId shuffle);

 private:
  struct Output {
    std::shared_ptr<storage::FrameStore> store;
    storage::FrameSet sealed;
  };

  storage::Space& space_;
  std::mutex mutex_;
  std::map<DatasetId, Output> outputs_;
};

/// A reduce partition, over all ranks.
struct PartitionSize {
  storage::RowTotals totals;
  int main_holder;  ///< the rank that has the most of it
  std::uint64_t main_bytes;
};

/// Collective. Only the driver's rank gets the result, and nothing here grows with the number of map tasks.
[[nodiscard]] std::vector<PartitionSize> total_sizes(comm::World& world, const storage::FrameSet& own,
                                                     PartitionId partitions, storage::BucketId lanes);

}  // namespace sluice::shuffle
