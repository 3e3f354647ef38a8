// A shuffle in the lineage. A typed step scatters rows into frames, untyped ones store them and fetch them, and the
// operation on the other side gets its partition as lanes.
#pragma once
#include "sluice/rdd/decoder.hpp"
#include "sluice/rdd/keying.hpp"
#include "sluice/rdd/partitioner.hpp"

namespace sluice::rdd {

using shuffle::BucketId;
using storage::Frame;

/// The body of a scattering step. bucket_of(row) is called once for each row, in order.
template <class T, class BucketOf>
void scatter(Call& call, BucketId buckets, Sink<Frame> sink, BucketOf bucket_of) {
  shuffle::BucketWriter writer(buckets, call.partition(), call.task().spec().attempt_id, call.task().workspace(), sink);
  read<T>(call, [&](std::span<const T> rows) { writer.write(rows, bucket_of); });
  writer.flush();
}

/// The lanes of what `scattered` makes, whose buckets are `lanes` for each partition.
[[nodiscard]] DatasetPtr gather(const DatasetPtr& scattered, PartitionId partitions, BucketId lanes);
/// The same, within each task, for rows that are in the right partitions already.
[[nodiscard]] DatasetPtr gather_in_place(const DatasetPtr& scattered, BucketId lanes);
[[nodiscard]] std::vector<Lane> lanes_of(Call& call, std::size_t input = 0);

template <class T, class Keying>
struct ScatterByKey {
  using Row = Frame;
  ScatterByKey(const Partitioning& partitioning, BucketId lane_count) : router(partitioning), lanes(lane_count) {}

  void operator()(Call& call, Sink<Frame> sink) const {
    scatter<T>(call, router.partitions() * lanes, sink, [this, count = lanes](const T& row) {
      const std::uint64_t hash = serial::hash_key(Keying()(row));
      return router.partition_of(Keying()(row), hash) * count + shuffle::lane_of(hash, count);
    });
  }

  KeyRouter<Result<Keying, T>> router;
  BucketId lanes;
};

/// The lanes of `input` partitioned as `wanted`, with no shuffle if it is so already.
template <class T, class Keying>
[[nodiscard]] DatasetPtr lanes_by_key(const DatasetPtr& input, std::string_view name, const Partitioning& wanted,
                                      BucketId lanes) {
  const DatasetPtr scattered = derive(input, name, recipe<ScatterByKey<T, Keying>>(wanted, lanes), {.internal = true});
  return input->partitioning == wanted ? gather_in_place(scattered, lanes)
                                       : gather(scattered, wanted.partitions, lanes);
}

template <class T, class Keying>
[[nodiscard]] DatasetPtr lanes_by_key(const DatasetPtr& input, std::string_view name, const Partitioning& wanted) {
  return lanes_by_key<T, Keying>(input, name, wanted, shuffle::lanes_per_partition(wanted.partitions));
}

/// An operation whose inputs are lanes. One that `keeps_count` makes a row of each shuffled row.
[[nodiscard]] DatasetPtr after_shuffle(std::vector<DatasetPtr> lanes, std::string_view name, Recipe recipe,
                                       std::optional<Partitioning> partitioning, bool keeps_count = false);

/// Brings the rows of two inputs together by key, for `Op` to read as lanes.
template <class Op, class Left, class Right, class Keying = ByFirst>
[[nodiscard]] DatasetPtr co_partition(const DatasetPtr& left, const DatasetPtr& right, std::string_view name,
                                      const std::optional<Partitioning>& given) {
  const Partitioning wanted = choose_partitioning(given, Keying::kWholeRow, {left.get(), right.get()});
  return after_shuffle(
      {lanes_by_key<Left, Keying>(left, name, wanted), lanes_by_key<Right, Keying>(right, name, wanted)}, name,
      recipe<Op>(), wanted);
}

}  // namespace sluice::rdd
