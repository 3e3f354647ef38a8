#include "sluice/rdd/shuffle.hpp"

#include "sluice/executor/stage.hpp"

namespace sluice::rdd {
namespace {

/// Its result is a fingerprint of the frames, if they may ever have to be made again.
struct StoreMapOutput {
  using Row = SharedBytes;
  void operator()(Call& call, Sink<Row> sink) const {
    executor::Task& task = call.task();

    std::uint64_t fingerprint = 0;
    read<Frame>(call, [&](std::span<const Frame> frames) {
      for (const Frame& frame : frames) {
        task.metrics().shuffle_write_rows += frame.header.rows;
        task.metrics().shuffle_write_bytes += frame.header.size;
        if (task.site().options.fingerprints)
          fingerprint = mix(fingerprint + frame.header.bucket, hash_bytes(frame.data, frame.header.size));
      }
      task.write_map_output(frames);
    });
    sink.one(serial::to_bytes(fingerprint));
  }
};

struct Gather {
  using Row = Lane;
  void operator()(Call& call, Sink<Row> sink) const {
    const executor::Step& step = call.step();
    const storage::FrameSet* const frames = call.task().stage().input(step.dataset, call.partition());
    if (frames == nullptr) throw executor::InputMissing();
    const std::vector<Lane> lanes = shuffle::lanes_in(*frames, call.partition() * step.lanes, step.lanes);
    for (const Lane& lane : lanes) call.task().metrics().shuffle_read_bytes += lane.totals.bytes;
    sink(lanes);
  }
};

struct GatherInPlace {
  using Row = Lane;
  void operator()(Call& call, Sink<Row> sink) const {
    const BucketId lanes = call.step().lanes;
    storage::FrameStore store(call.task().site().space);
    read<Frame>(call, [&](std::span<const Frame> frames) {
      if (std::ranges::any_of(frames,
                              [&](const Frame& frame) { return frame.header.bucket / lanes != call.partition(); }))
        throw UsageError("a custom partitioner gave two different partitions for one key");
      store.add(frames);
    });
    sink(shuffle::lanes_in(store.seal(), call.partition() * lanes, lanes));
  }
};

}  // namespace

DatasetPtr gather(const DatasetPtr& scattered, PartitionId partitions, BucketId lanes) {
  DatasetSpec spec{.name = scattered->name, .partitions = partitions, .recipe = recipe<Gather>()};
  spec.shuffle = std::make_unique<scheduler::Shuffle>();
  spec.shuffle->writer = derive(scattered, scattered->name, recipe<StoreMapOutput>(), {.internal = true});
  spec.lanes = lanes;
  spec.internal = true;
  return add(std::move(spec));
}

DatasetPtr gather_in_place(const DatasetPtr& scattered, BucketId lanes) {
  DatasetSpec spec = step_after(scattered, scattered->name, recipe<GatherInPlace>(), {.internal = true});
  spec.lanes = lanes;
  return add(std::move(spec));
}

std::vector<Lane> lanes_of(Call& call, std::size_t input) {
  std::vector<Lane> lanes;
  read<Lane>(call, input, call.partition(),
             [&lanes](std::span<const Lane> all) { lanes.assign(all.begin(), all.end()); });
  return lanes;
}

DatasetPtr after_shuffle(std::vector<DatasetPtr> lanes, std::string_view name, Recipe recipe,
                         std::optional<Partitioning> partitioning, bool keeps_count) {
  DatasetSpec spec = step_after(lanes.front(), name, std::move(recipe));
  if (keeps_count && lanes.front()->shuffle) spec.sized_like = lanes.front();
  spec.parents = std::move(lanes);
  spec.partitioning = std::move(partitioning);
  return add(std::move(spec));
}

}  // namespace sluice::rdd
