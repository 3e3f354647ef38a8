#include "sluice/shuffle/bucket_writer.hpp"

#include <algorithm>

namespace sluice::shuffle {

BucketWriter::BucketWriter(BucketId buckets, PartitionId map, AttemptId attempt, storage::Workspace& workspace,
                           FrameSink sink)
    : buckets_(buckets),
      flush_at_(std::clamp(buckets * kKiB, 512 * kKiB, 4 * kMiB)),
      map_(map),
      attempt_(attempt),
      memory_(workspace),
      sink_(sink) {}

void BucketWriter::flush() {
  frames_.clear();
  std::size_t allocated = buckets_.size() * sizeof(Bucket);
  for (BucketId id = 0; id < buckets_.size(); ++id) {
    const Bucket& bucket = buckets_[id];
    allocated += bucket.writer.capacity();
    if (bucket.rows > 0)
      frames_.push_back({{id, map_, attempt_, bucket.rows, bucket.writer.size()}, bucket.writer.bytes().data()});
  }
  memory_.cover(allocated);
  if (!frames_.empty()) sink_(frames_);

  // Sorted input fills each bucket in turn, and would leave every one with a large buffer.
  const bool bloated = allocated > 4 * flush_at_;
  for (Bucket& bucket : buckets_) {
    if (bloated && bucket.writer.size() < bucket.writer.capacity() / 4) bucket.writer = {};
    bucket.writer.clear();
    bucket.rows = 0;
  }
  buffered_ = 0;
}

}  // namespace sluice::shuffle
