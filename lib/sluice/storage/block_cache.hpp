// The partitions of persisted datasets that this rank holds.
#pragma once
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "sluice/base/ids.hpp"
#include "sluice/storage/frame_store.hpp"

namespace sluice::storage {

struct BlockId {
  DatasetId dataset;
  PartitionId partition;

  friend auto operator<=>(const BlockId&, const BlockId&) = default;
};

/// A cached partition. Immutable.
class Block {
 public:
  virtual ~Block() = default;
  /// The rows as frames in the bucket of their partition: at least one, so that an empty block is not a missing one.
  [[nodiscard]] virtual FrameSet frames(Space& space) const = 0;
};

/// A block that is kept as frames, which look after their own spilling.
class EncodedBlock final : public Block {
 public:
  explicit EncodedBlock(FrameSet frames) : frames_(std::move(frames)) {}
  [[nodiscard]] FrameSet frames(Space& /*space*/) const override { return frames_; }

 private:
  FrameSet frames_;
};

/// What the driver is told when a block comes or goes.
struct CacheChange {
  BlockId block;
  bool held;
  std::uint64_t bytes;
};

/// Thread-safe.
class BlockCache {
 public:
  explicit BlockCache(MemoryBudget& budget) : budget_(budget) {}

  /// A `droppable` block is dropped when the budget needs its memory. Readers keep it alive until they finish.
  void put(BlockId id, std::shared_ptr<const Block> block, std::uint64_t bytes, bool droppable);
  /// Null if the block is not here.
  [[nodiscard]] std::shared_ptr<const Block> get(BlockId id);
  /// Removes one block, and reports that as a change.
  void drop(BlockId id);
  void erase(DatasetId dataset);

  /// The changes since the last call, oldest first.
  [[nodiscard]] std::vector<CacheChange> take_changes();

 private:
  class Entry;

  MemoryBudget& budget_;
  std::mutex mutex_;
  std::map<BlockId, std::shared_ptr<Entry>> entries_;
  std::vector<CacheChange> changes_;
};

}  // namespace sluice::storage
