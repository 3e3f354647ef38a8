// Shuffles that only move rows.
#pragma once
#include "sluice/rdd/shuffle.hpp"

namespace sluice::rdd {

/// Deals rows out in turn. Where each map starts depends only on its number, so a retry deals the same way; and
/// neighbouring maps start in the same partition or the next, so their first rows stay in order.
template <class T>
struct Deal {
  using Row = Frame;
  PartitionId partitions;
  void operator()(Call& call, Sink<Frame> sink) const {
    auto next = static_cast<BucketId>(even_cut(partitions, call.step().partitions, call.partition()));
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
[[nodiscard]] DatasetPtr repartition(const DatasetPtr& input, Partitions partitions) {
  const DatasetPtr dealt = derive(input, "repartition", recipe<Deal<T>>(partitions.count()), {.internal = true});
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
