#include "sluice/shuffle/lane.hpp"

#include <algorithm>

namespace sluice::shuffle {

BucketId lanes_per_partition(PartitionId partitions) {
  constexpr BucketId kBuckets = 256;  // more would make the map side's scattered writes miss the cache
  return ceil_div(kBuckets, std::max(1U, partitions));
}

std::vector<Lane> lanes_in(const storage::FrameSet& frames, BucketId first, BucketId count) {
  std::vector<Lane> lanes;
  lanes.reserve(count);
  for (BucketId bucket = first; bucket < first + count; ++bucket)
    lanes.push_back({frames, bucket, frames.totals(bucket)});
  return lanes;
}

LaneBuilder::LaneBuilder(storage::Space& space, storage::Workspace& workspace, BucketId count)
    : count_(count), store_(space), writer_(count, 0, 0, workspace, *this) {}

std::vector<Lane> LaneBuilder::finish() {
  writer_.flush();
  return lanes_in(store_.seal(), 0, count_);
}

}  // namespace sluice::shuffle
