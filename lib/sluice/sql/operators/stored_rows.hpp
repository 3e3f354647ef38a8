// Batches as frames, which is how they cross a shuffle and how they spill.
#pragma once
#include <optional>

#include "sluice/shuffle/lane.hpp"
#include "sluice/sql/columns/vector.hpp"

namespace sluice::executor {
class Task;
}

namespace sluice::sql {

using BatchSource = FunctionRef<void(BatchSink)>;

/// Some buckets of frames, one after another. It can be read any number of times.
class StoredRows {
 public:
  class Cursor;

  explicit StoredRows(std::vector<Type> types) : types_(std::move(types)) {}
  void add(const storage::FrameSet& frames, storage::BucketId bucket);

  [[nodiscard]] const std::vector<Type>& types() const { return types_; }
  [[nodiscard]] storage::RowTotals totals() const { return totals_; }
  void read(BatchSink sink) const;
  /// As one batch.
  [[nodiscard]] Batch read_all() const;

 private:
  std::vector<Type> types_;
  std::vector<shuffle::Lane> lanes_;
  storage::RowTotals totals_;
};

class StoredRows::Cursor {
 public:
  explicit Cursor(StoredRows rows) : rows_(std::move(rows)), left_(rows_.totals_.rows) {}

  [[nodiscard]] bool done() const { return left_ == 0; }
  /// Whole frames, until it has about `rows` or `bytes`. The columns are flat and own their memory.
  [[nodiscard]] Batch next(std::size_t rows = kBatchRows, std::size_t bytes = 256 * kKiB);

 private:
  StoredRows rows_;
  std::uint64_t left_;
  std::size_t lane_ = 0;
  std::unique_ptr<storage::FrameReader> reader_;
  std::optional<storage::Frame> waiting_;
};

/// Files rows by bucket. Where frames are cut depends on the batches alone.
class Scatter {
 public:
  /// Gives the bucket of each row.
  using Route = std::function<void(const Batch&, std::uint32_t* buckets)>;

  /// With no route, all rows go to the one bucket `first`; otherwise bucket b is stored as first + b * stride.
  struct Buckets {
    std::uint32_t count = 1;
    Route route = {};
    std::uint32_t first = 0;
    std::uint32_t stride = 1;
  };

  /// `sink` must outlive it.
  Scatter(executor::Task& task, PartitionId map, Buckets buckets, shuffle::FrameSink sink);

  void add(const Batch& batch);
  /// Call it after the last batch.
  void flush();

 private:
  Buckets buckets_;
  storage::FrameHeader stamp_;
  shuffle::FrameSink sink_;
  std::size_t flush_at_;
  std::vector<Batch> waiting_;
  std::size_t waiting_bytes_ = 0;
  std::vector<std::uint32_t> routes_;
  std::vector<std::uint32_t> order_;
  serial::Writer writer_;
  storage::Reservation memory_;
};

/// Cuts rows into pieces within a task. They stay in memory while the budget allows.
class Spill {
 public:
  /// With no `keys` there is one piece. Each `depth` cuts by other bits of the keys' hash than those before, from 1.
  Spill(executor::Task& task, std::vector<Type> types, std::vector<std::size_t> keys = {}, unsigned depth = 0);

  void add(const Batch& batch) { scatter_.add(batch); }
  [[nodiscard]] std::vector<StoredRows> finish();

  /// Takes the scatter's frames.
  void operator()(std::span<const storage::Frame> frames) { store_.add(frames); }

 private:
  std::vector<Type> types_;
  std::uint32_t pieces_;
  storage::FrameStore store_;
  Scatter scatter_;
};

[[nodiscard]] StoredRows store_rows(executor::Task& task, std::vector<Type> types, BatchSource source);

}  // namespace sluice::sql
