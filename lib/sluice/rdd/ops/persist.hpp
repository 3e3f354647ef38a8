// The step that stands in for a persisted dataset: it reads the cached block, or computes the rows and keeps them.
#pragma once
#include "sluice/rdd/decoder.hpp"
#include "sluice/rdd/recipe.hpp"

namespace sluice::rdd {

/// Makes a cached block of frames, at the level of the call's step.
class BlockEncoder {
 public:
  BlockEncoder(storage::Space& space, storage::Workspace& workspace, PartitionId partition, Storage level);

  template <class T>
  void write(std::span<const T> rows) {
    writer_.write(rows, [](const T& /*row*/) { return 0U; });
  }
  [[nodiscard]] storage::FrameSet finish();

  /// Takes the writer's frames.
  void operator()(std::span<const storage::Frame> frames);

 private:
  PartitionId partition_;
  Storage level_;
  storage::FrameStore store_;
  shuffle::BucketWriter writer_;
};

/// Calls consume(bytes, rows) for each frame of an encoded block.
void read_block(const Call& call, const storage::FrameSet& block, FunctionRef<void(ByteSpan, std::size_t)> consume);
/// The frames of the call's partition, if they were brought to this rank for the stage.
[[nodiscard]] const storage::FrameSet* brought_block(const Call& call);

/// A block of rows as they are.
template <class T>
class ObjectBlock final : public storage::Block {
 public:
  /// It starts with `lent` rows, which are not its own.
  explicit ObjectBlock(storage::BlockId id, std::span<const T> lent = {}) : id_(id), lent_(lent) {}

  /// False if the budget has no room for them.
  [[nodiscard]] bool try_append(storage::MemoryBudget& budget, std::span<const T> rows) {
    if (!charge(budget, serial::heap_bytes_of_rows(rows))) return false;
    while (!rows.empty()) {
      if (room_ == 0) {
        // Chunks double with the block, so that a small one wastes little and a large one lies on huge pages.
        room_ = std::min(std::max(rows.size(), rows_), ceil_div(kHugePage, sizeof(T)));
        if (!charge(budget, room_ * sizeof(T))) return false;
        chunks_.emplace_back().reserve(room_);
      }
      const std::size_t count = std::min(room_, rows.size());
      chunks_.back().append(rows.first(count));
      rows = rows.subspan(count);
      room_ -= count;
      rows_ += count;
    }
    return true;
  }

  void read(Consume<T> consume) const {
    if (!lent_.empty()) consume(lent_);
    for (const auto& chunk : chunks_) consume(chunk.span());
  }

  [[nodiscard]] std::size_t bytes() const { return charge_.bytes(); }

  [[nodiscard]] storage::FrameSet frames(storage::Space& space) const override {
    storage::Workspace workspace(space.budget);
    BlockEncoder encoder(space, workspace, id_.partition, Storage::memory);
    read([&encoder](std::span<const T> rows) { encoder.write(rows); });
    return encoder.finish();
  }

 private:
  bool charge(storage::MemoryBudget& budget, std::size_t bytes) {
    if (bytes == 0) return true;
    auto more = budget.try_store(bytes, id_.dataset);
    if (more) charge_.absorb(std::move(*more));
    return more.has_value();
  }

  storage::BlockId id_;
  std::span<const T> lent_;
  storage::Charge charge_;
  std::vector<RowVector<T>> chunks_;
  std::size_t rows_ = 0;
  std::size_t room_ = 0;
};

template <class T>
struct Persisted {
  using Row = T;

  void operator()(Call& call, Sink<T> sink) const {
    const storage::BlockId id{call.step().dataset, call.partition()};
    const auto block = call.task().cached(id);
    if (const auto* objects = dynamic_cast<const ObjectBlock<T>*>(block.get())) return objects->read(sink);
    if (block) return decode(call, block->frames(call.task().site().space), sink);
    if (const auto* frames = brought_block(call)) return decode(call, *frames, sink);
    if (call.step().inputs.empty()) throw executor::InputMissing();
    keeps_objects(call.step().storage) ? keep_objects(call, id, sink) : keep_encoded(call, id, sink);
  }

 private:
  static void decode(const Call& call, const storage::FrameSet& frames, Sink<T> sink) {
    Decoder<T> decoder;
    read_block(call, frames, [&](ByteSpan bytes, std::size_t rows) { decoder.decode(bytes, rows, sink); });
  }

  static void keep_objects(Call& call, storage::BlockId id, Sink<T> sink) {
    auto block = std::make_shared<ObjectBlock<T>>(id);
    read<T>(call, [&](std::span<const T> rows) {
      if (block && !block->try_append(call.task().site().space.budget, rows)) block.reset();
      sink(rows);
    });
    if (block) call.task().cache(id, block, block->bytes(), true);
  }

  static void keep_encoded(Call& call, storage::BlockId id, Sink<T> sink) {
    executor::Task& task = call.task();
    BlockEncoder encoder(task.site().space, task.workspace(), id.partition, call.step().storage);
    read<T>(call, [&](std::span<const T> rows) {
      encoder.write(rows);
      sink(rows);
    });
    const storage::FrameSet frames = encoder.finish();
    task.cache(id, std::make_shared<storage::EncodedBlock>(frames), frames.totals(id.partition).bytes, false);
  }
};

void persist(const DatasetPtr& dataset, Storage level, serial::FunctionId kernel);

}  // namespace sluice::rdd
