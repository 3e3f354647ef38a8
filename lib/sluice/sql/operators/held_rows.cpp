#include "sluice/sql/operators/held_rows.hpp"

#include <algorithm>

#include "sluice/base/error.hpp"
#include "sluice/sql/columns/codec.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/storage/frame_store.hpp"

namespace sluice::sql {
namespace {

// Small partitions never need more blocks than this, so these are neither copied nor spilled.
constexpr std::size_t kWorkingBlocks = 4;
constexpr std::size_t kMostReloaded = 8;
constexpr std::uint32_t kBlocksPerSpill = 256;

}  // namespace

/// Consecutive blocks, a bucket for each. It takes no more once one has been read.
struct HeldRows::Spill {
  explicit Spill(storage::Space& space) : store(space) {}

  storage::FrameStore store;
  std::optional<storage::FrameSet> sealed;
  std::uint32_t blocks = 0;
};

void HeldRows::add(Batch batch) {
  if (types_.empty())
    for (const VectorPtr& column : batch.columns) types_.push_back(column->type);
  const std::size_t bytes = bytes_of(batch);
  const bool is_extra = blocks_.size() >= kWorkingBlocks;
  const bool spills = is_extra && bytes_ + bytes > limit_;
  if (is_extra && !spills)
    for (VectorPtr& column : batch.columns)
      if (column->is_dictionary() || !column->heaps.empty() || !column->children.empty()) column = compact(column);
  const std::int64_t first = std::exchange(rows_, rows_ + static_cast<std::int64_t>(batch.rows));
  Block block{first, std::make_shared<const Batch>(std::move(batch)), bytes};
  bytes_ += bytes;
  if (spills) spill(block);
  blocks_.push_back(std::move(block));
  reservation_.cover(bytes_ + blocks_.size() * sizeof(Block));
}

void HeldRows::spill(Block& block) {
  block.spill = blocks_.back().spill;
  if (!block.spill || block.spill->sealed) block.spill = std::make_shared<Spill>(space_);
  Spill& spill = *block.spill;
  block.bucket = spill.blocks++;
  serial::Writer writer;
  write_columns(writer, *block.batch);
  const storage::Frame frame{{block.bucket, {}, {}, static_cast<std::uint32_t>(block.batch->rows), writer.size()},
                             writer.bytes().data()};
  spill.store.add({&frame, 1});
  if (spill.blocks == kBlocksPerSpill) spill.sealed = spill.store.seal();
  unload(block);
}

void HeldRows::unload(Block& block) {
  if (block.batch) bytes_ -= block.bytes;
  block.batch = nullptr;
}

void HeldRows::drop_before(std::int64_t row) {
  for (; !blocks_.empty() && first_row(dropped_ + 1) <= row; ++dropped_) {
    unload(blocks_.front());
    blocks_.pop_front();
  }
}

std::size_t HeldRows::block_of(std::int64_t row) const {
  return dropped_ + (std::ranges::upper_bound(blocks_, row, {}, &Block::first_row) - blocks_.begin()) - 1;
}

std::shared_ptr<const Batch> HeldRows::load(std::size_t block) {
  Block& held = blocks_[block - dropped_];
  if (held.batch) return held.batch;
  if (reloaded_.size() == kMostReloaded) {
    if (reloaded_.front() >= dropped_) unload(blocks_[reloaded_.front() - dropped_]);
    reloaded_.pop_front();
  }
  Spill& spill = *held.spill;
  if (!spill.sealed) spill.sealed = spill.store.seal();
  bytes_ += held.bytes;
  reservation_.cover(bytes_);
  storage::FrameReader frames(*spill.sealed, held.bucket);
  const std::optional<storage::Frame> frame = frames.next();
  if (!frame) throw InternalError("a window's spilled rows are missing");
  serial::Reader reader(frame->bytes());
  held.batch = std::make_shared<const Batch>(read_columns(reader, types_, frame->header.rows));
  reloaded_.push_back(block);
  return held.batch;
}

VectorPtr HeldRows::gather(std::size_t column, const RowNumbers& rows) {
  std::vector<VectorPtr> parts;
  std::vector<std::uint32_t> places(rows.size());
  for (std::size_t done = 0; done < rows.size();) {
    const auto next = std::ranges::find_if(rows.data() + done, rows.data() + rows.size(),
                                           [](std::int64_t row) { return row != kNoRowNumber; });
    if (next == rows.data() + rows.size()) return make_constant(types_[column], {}, rows.size());
    const std::size_t block = block_of(*next);
    const std::int64_t first = first_row(block);
    const std::int64_t end = first_row(block + 1);
    const std::size_t start = done;
    for (; done < rows.size() && rows[done] < end; ++done)
      places[done] = rows[done] == kNoRowNumber ? kNoRow : static_cast<std::uint32_t>(rows[done] - first);
    VectorPtr part = take_or_null(load(block)->columns[column], Selection(places).subspan(start, done - start));
    // Rows that are far apart must not keep the strings of all their blocks alive.
    parts.push_back(parts.size() < kWorkingBlocks ? std::move(part) : compact(part));
  }
  return concatenate(types_[column], parts);
}

}  // namespace sluice::sql
