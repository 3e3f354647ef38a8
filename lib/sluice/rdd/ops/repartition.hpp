// Shuffles that only move rows.
#pragma once
#include <numeric>

#include "sluice/rdd/shuffle.hpp"

namespace sluice::rdd {

/// Where each map starts dealing.
enum class Start : std::uint8_t {
  spread,    ///< far from its neighbours, so that a run of small maps fills all partitions
  in_order,  ///< in its neighbour's partition or the next, so that their first rows stay in order
};

/// Deals rows out in turn. Where a map starts depends only on its number, so a retry deals the same way.
template <class T>
struct Deal {
  using Row = Frame;
  PartitionId partitions;
  Start start;
  void operator()(Call& call, Sink<Frame> sink) const {
    std::uint64_t stride = scale_hash(kGoldenRatio, partitions);
    while (std::gcd(stride, partitions) != 1) ++stride;
    auto next =
        static_cast<BucketId>(start == Start::spread ? call.partition() * stride % partitions
                                                     : even_cut(partitions, call.step().partitions, call.partition()));
    scatter<T>(call, partitions, sink, [&next, count = partitions](const T& /*row*/) {
      return std::exchange(next, next + 1 == count ? 0 : next + 1);
    });
  }
};

template <class T>
struct ReadLanes {
  using Row = T;
  void operator()(Call& call, Sink<T> sink) const {
    Decoder<T> decoder;
    for (const Lane& lane : lanes_of(call)) decoder.read(lane, sink);
  }
};

template <class T>
[[nodiscard]] DatasetPtr repartition(const DatasetPtr& input, Partitions partitions, Start start = Start::spread) {
  const DatasetPtr dealt = derive(input, "repartition", recipe<Deal<T>>(partitions.count(), start), {.internal = true});
  return after_shuffle({gather(dealt, partitions.count(), 1)}, "repartition", recipe<ReadLanes<T>>(), {}, true);
}

template <class T>
[[nodiscard]] DatasetPtr partition_by(const DatasetPtr& input, const std::optional<Partitioning>& given) {
  const Partitioning wanted = choose_partitioning(given, false, {input.get()});
  if (input->partitioning == wanted) return input;
  return after_shuffle({lanes_by_key<T, ByFirst>(input, "partition_by", wanted, 1)}, "partition_by",
                       recipe<ReadLanes<T>>(), wanted, true);
}

}  // namespace sluice::rdd
