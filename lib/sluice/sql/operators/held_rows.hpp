// The rows of the partitions that a window is working on: in memory up to a limit, and in frames beyond it.
#pragma once
#include <deque>

#include "sluice/sql/functions/window_function.hpp"
#include "sluice/storage/workspace.hpp"

namespace sluice::storage {
struct Space;
}  // namespace sluice::storage

namespace sluice::sql {

/// Each batch that is added is a block. Blocks are numbered from 0, and keep their numbers when others are dropped.
class HeldRows {
 public:
  HeldRows(storage::Space& space, storage::Workspace& workspace, std::size_t limit)
      : space_(space), reservation_(workspace), limit_(limit) {}

  /// It has rows.
  void add(Batch batch);
  /// Forgets the blocks that end at or before a row.
  void drop_before(std::int64_t row);

  [[nodiscard]] std::size_t first_block() const { return dropped_; }
  [[nodiscard]] std::size_t end_block() const { return dropped_ + blocks_.size(); }
  /// That of end_block() is the number of rows so far.
  [[nodiscard]] std::int64_t first_row(std::size_t block) const {
    return block == end_block() ? rows_ : blocks_[block - dropped_].first_row;
  }
  [[nodiscard]] std::size_t block_of(std::int64_t row) const;

  [[nodiscard]] std::shared_ptr<const Batch> load(std::size_t block);
  /// The rows ascend, but for kNoRowNumber, which gives null.
  [[nodiscard]] VectorPtr gather(std::size_t column, const RowNumbers& rows);

 private:
  struct Spill;
  struct Block {
    std::int64_t first_row;
    std::shared_ptr<const Batch> batch;  // null while it is only in its spill
    std::size_t bytes;
    std::shared_ptr<Spill> spill = {};
    std::uint32_t bucket = 0;
  };

  void spill(Block& block);
  void unload(Block& block);

  storage::Space& space_;
  storage::Reservation reservation_;
  std::size_t limit_;
  std::vector<Type> types_;
  std::deque<Block> blocks_;
  std::deque<std::size_t> reloaded_;  // oldest first
  std::size_t dropped_ = 0;
  std::int64_t rows_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace sluice::sql
