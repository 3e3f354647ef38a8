// A cache-sized piece of a shuffled partition.
#pragma once
#include <vector>

#include "sluice/base/function_ref.hpp"
#include "sluice/base/hash.hpp"
#include "sluice/shuffle/bucket_writer.hpp"
#include "sluice/storage/frame_store.hpp"

namespace sluice::shuffle {

/// One bucket of a partition. All rows of a key are in one lane, so operators take a lane at a time, and their tables
/// stay in the cache however few partitions the user asked for. It can be read any number of times.
struct Lane {
  storage::FrameSet frames;
  BucketId bucket = 0;
  storage::RowTotals totals;
};

/// How many lanes each of `partitions` has.
[[nodiscard]] BucketId lanes_per_partition(PartitionId partitions);

/// The lane of a hashed key. It uses other bits than the partition does, and others again at each `depth` of splitting.
[[nodiscard]] inline BucketId lane_of(std::uint64_t hash, BucketId lanes, unsigned depth = 0) {
  return scale_hash(depth == 0 ? hash << 32U : mix(hash, depth), lanes);
}

[[nodiscard]] std::vector<Lane> lanes_in(const storage::FrameSet& frames, BucketId first, BucketId count);

/// Makes lanes within a task. They spill as any others do.
class LaneBuilder {
 public:
  LaneBuilder(storage::Space& space, storage::Workspace& workspace, BucketId count);

  [[nodiscard]] BucketWriter& writer() { return writer_; }
  [[nodiscard]] std::vector<Lane> finish();

  /// Takes the writer's frames.
  void operator()(std::span<const storage::Frame> frames) { store_.add(frames); }

 private:
  BucketId count_;
  storage::FrameStore store_;
  BucketWriter writer_;
};

}  // namespace sluice::shuffle
