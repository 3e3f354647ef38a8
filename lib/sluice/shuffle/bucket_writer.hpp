// Files a task's rows by bucket.
#pragma once
#include <cstring>
#include <span>
#include <vector>

#include "sluice/base/function_ref.hpp"
#include "sluice/serial/codec.hpp"
#include "sluice/storage/frame.hpp"
#include "sluice/storage/workspace.hpp"

namespace sluice::shuffle {

using storage::BucketId;
using FrameSink = FunctionRef<void(std::span<const storage::Frame>)>;

/// Rows gather in one buffer a bucket, small enough together to stay in the cache, and leave as one frame a bucket.
/// Where frames are cut depends on the rows alone.
class BucketWriter {
 public:
  /// Frames are stamped with `map` and `attempt`. `sink` must outlive the writer.
  BucketWriter(BucketId buckets, PartitionId map, AttemptId attempt, storage::Workspace& workspace, FrameSink sink);

  /// `bucket_of` is called once for each row, in order.
  template <class T, class BucketOf>
  void write(std::span<const T> rows, BucketOf bucket_of) {
    constexpr std::size_t kBlock = 256;
    std::array<BucketId, kBlock> ids;  // NOLINT(*-member-init)
    for (; !rows.empty(); rows = rows.subspan(std::min(kBlock, rows.size()))) {
      const auto block = rows.first(std::min(kBlock, rows.size()));
      // Apart from the copying, these are independent of each other, so the processor overlaps them.
      for (std::size_t i = 0; i < block.size(); ++i) ids[i] = bucket_of(block[i]);
      append(block, ids.data());
    }
  }

  /// Hands over the rows that are still buffered. Call it after the last write.
  void flush();

 private:
  struct Bucket {
    serial::Writer writer;
    std::uint32_t rows = 0;
  };

  template <class T>
  void append(std::span<const T> rows, const BucketId* ids) {
    Bucket* const buckets = buckets_.data();
    if constexpr (serial::Flat<T>) {
      for (const T& row : rows) {
        Bucket& bucket = buckets[*ids++];
        serial::write_flat(bucket.writer, &row, 1);
        ++bucket.rows;
      }
      note_buffered(rows.size_bytes());
    } else {
      for (const T& row : rows) {
        Bucket& bucket = buckets[*ids++];
        const std::size_t before = bucket.writer.size();
        serial::encode(bucket.writer, row);
        ++bucket.rows;
        note_buffered(bucket.writer.size() - before + 1);
      }
    }
  }

  void note_buffered(std::size_t bytes) {
    buffered_ += bytes;
    if (buffered_ >= flush_at_) [[unlikely]]
      flush();
  }

  std::vector<Bucket> buckets_;
  std::vector<storage::Frame> frames_;
  std::size_t buffered_ = 0;
  const std::size_t flush_at_;
  const PartitionId map_;
  const AttemptId attempt_;
  storage::Reservation memory_;
  FrameSink sink_;
};

}  // namespace sluice::shuffle
