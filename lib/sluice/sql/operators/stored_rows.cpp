#include "sluice/sql/operators/stored_rows.hpp"

#include <algorithm>
#include <deque>
#include <numeric>

#include "sluice/executor/task.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/columns/row_codec.hpp"
#include "sluice/sql/operators/partitioning.hpp"
#include "sluice/sql/operators/run.hpp"

namespace sluice::sql {
namespace {

constexpr std::uint32_t kSpillPieces = 32;
/// A reader takes a frame whole.
constexpr std::size_t kFrameBytes = 128 * kKiB;

Scatter::Route route_by_hash(std::vector<std::size_t> keys, unsigned depth) {
  if (keys.empty()) return {};
  return [keys = std::move(keys), depth, hashes = std::vector<std::uint64_t>()](const Batch& batch,
                                                                                std::uint32_t* buckets) mutable {
    hashes.resize(batch.rows);
    hash_keys(columns_at(batch, keys), batch.rows, hashes.data());
    for (std::size_t row = 0; row < batch.rows; ++row)
      buckets[row] = shuffle::lane_of(hashes[row], kSpillPieces, depth);
  };
}

}  // namespace

void StoredRows::add(const storage::FrameSet& frames, storage::BucketId bucket) {
  const storage::RowTotals totals = frames.totals(bucket);
  if (totals.rows == 0) return;
  lanes_.push_back({frames, bucket, totals});
  totals_ += totals;
}

void StoredRows::read(BatchSink sink) const {
  for (Cursor cursor(*this); !cursor.done();) sink(cursor.next());
}

Batch StoredRows::read_all() const { return Cursor(*this).next(totals_.rows, SIZE_MAX); }

Batch StoredRows::Cursor::next(std::size_t rows, std::size_t bytes) {
  const storage::RowTotals& all = rows_.totals_;
  const std::size_t row_bytes = all.bytes / std::max<std::uint64_t>(all.rows, 1) + 1;
  const std::size_t capacity = std::min({rows, left_, std::max<std::size_t>(bytes / row_bytes, 1)});
  std::deque<ColumnReader> columns;
  for (const Type& type : rows_.types_) columns.emplace_back(type, capacity);
  Batch batch;
  for (std::size_t taken = 0; left_ > 0 && taken < bytes;) {
    while (!waiting_ && !(reader_ && (waiting_ = reader_->next()))) {
      const shuffle::Lane& lane = rows_.lanes_[lane_++];
      reader_ = std::make_unique<storage::FrameReader>(lane.frames, lane.bucket);
    }
    const storage::FrameHeader& header = waiting_->header;
    if (batch.rows > 0 && batch.rows + header.rows > capacity) break;
    serial::Reader reader(waiting_->bytes());
    for (ColumnReader& column : columns) column.read(reader, header.rows);
    batch.rows += header.rows;
    left_ -= header.rows;
    taken += header.size;
    waiting_.reset();
  }
  if (left_ == 0) reader_.reset();
  for (ColumnReader& column : columns) batch.columns.push_back(column.finish());
  return batch;
}

Scatter::Scatter(executor::Task& task, PartitionId map, Buckets buckets, shuffle::FrameSink sink)
    : buckets_(std::move(buckets)),
      stamp_{0, map, task.spec().attempt_id, 0, 0},
      sink_(sink),
      flush_at_(std::clamp(buckets_.count * 2 * kKiB, 16 * kKiB,
                           std::clamp(task.site().options.table_limit / 4, 64 * kKiB, 16 * kMiB))),
      memory_(task.workspace()) {}

void Scatter::add(const Batch& batch) {
  constexpr std::size_t kPinnedBytes = 2 * kKiB;  // a few rows may keep much more alive than their own bytes
  if (batch.rows == 0) return;
  const std::size_t bytes = bytes_of(batch);
  if (batch.rows > 1 && bytes > std::max(flush_at_, kMiB / 2)) {
    add(slice(batch, 0, batch.rows / 2));
    return add(slice(batch, batch.rows / 2, batch.rows - batch.rows / 2));
  }
  waiting_.push_back(batch);
  waiting_bytes_ += std::max(bytes + batch.rows, kPinnedBytes);
  if (buckets_.route) {
    routes_.resize(routes_.size() + batch.rows);
    buckets_.route(batch, routes_.data() + routes_.size() - batch.rows);
  }
  if (waiting_bytes_ >= flush_at_) flush();
}

void Scatter::flush() {
  if (waiting_.empty()) return;
  memory_.cover(3 * waiting_bytes_);
  const Batch batch = waiting_.size() == 1 ? waiting_.front() : concatenate(waiting_);
  const std::size_t frame_rows = std::clamp<std::size_t>(batch.rows * kFrameBytes / waiting_bytes_, 1, kBatchRows);
  waiting_.clear();
  waiting_bytes_ = 0;

  std::vector<std::uint32_t> ends(buckets_.count);
  order_.resize(batch.rows);
  if (buckets_.route) {
    for (const std::uint32_t bucket : routes_) ++ends[bucket];
    std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), 0U);
    for (std::uint32_t row = 0; row < batch.rows; ++row) order_[ends[routes_[row]]++] = row;
    routes_.clear();
  } else {
    std::iota(order_.begin(), order_.end(), 0U);
    ends.front() = static_cast<std::uint32_t>(batch.rows);
  }

  std::vector<storage::Frame> frames;
  writer_.clear();
  writer_.reserve(1);
  for (std::uint32_t bucket = 0, first = 0; bucket < buckets_.count; ++bucket) {
    while (first < ends[bucket]) {
      storage::FrameHeader header = stamp_;
      header.bucket = buckets_.first + bucket * buckets_.stride;
      header.rows = std::min<std::uint32_t>(ends[bucket] - first, frame_rows);
      const std::size_t before = writer_.size();
      write_rows(writer_, batch, {order_.data() + first, header.rows});
      header.size = writer_.size() - before;
      frames.push_back({header, nullptr});
      first += header.rows;
    }
  }
  for (const std::byte* next = writer_.bytes().data(); storage::Frame& frame : frames)
    frame.data = std::exchange(next, next + frame.header.size);
  sink_(frames);
}

Spill::Spill(executor::Task& task, std::vector<Type> types, std::vector<std::size_t> keys, unsigned depth)
    : types_(std::move(types)),
      pieces_(keys.empty() ? 1 : kSpillPieces),
      store_(task.site().space),
      scatter_(task, 0, {pieces_, route_by_hash(std::move(keys), depth)}, *this) {}

std::vector<StoredRows> Spill::finish() {
  scatter_.flush();
  const storage::FrameSet frames = store_.seal();
  std::vector<StoredRows> pieces(pieces_, StoredRows(types_));
  for (std::uint32_t piece = 0; piece < pieces_; ++piece) pieces[piece].add(frames, piece);
  return pieces;
}

StoredRows store_rows(executor::Task& task, std::vector<Type> types, BatchSource source) {
  Spill spill(task, std::move(types));
  source([&spill](const Batch& batch) { spill.add(batch); });
  return std::move(spill.finish().front());
}

}  // namespace sluice::sql
