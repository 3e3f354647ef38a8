#include "sluice/scheduler/digests.hpp"

#include <random>

#include "sluice/scheduler/unresumed.hpp"
#include "sluice/serial/codec.hpp"

namespace sluice::scheduler {

std::uint64_t Digests::of(const Dataset& dataset) {
  if (Unresumed::applies()) {
    static const std::uint64_t this_run = mix(std::random_device()(), std::random_device()());
    return mix(this_run, dataset.id);
  }
  std::uint64_t digest = mix(epoch_, hash_of(serial::to_bytes(dataset.name, dataset.partitions, dataset.recipe.function,
                                                              dataset.layout, dataset.lanes, dataset.seed)));
  digest = mix(digest, hash_of(dataset.recipe.arguments));
  if (!dataset.sources.empty()) digest = mix(digest, hash_of(serial::to_bytes(dataset.cuts, dataset.sources)));
  for (const SharedBytes& slice : dataset.slices) digest = mix(digest, hash_of(slice));
  dataset.for_each_dependency([&digest](const Dataset& dependency) { digest = mix(digest, dependency.digest); });
  // The user's datasets differ in their seeds already.
  return dataset.internal ? mix(digest, repeats_[digest]++) : digest;
}

void Digests::go_to(std::uint64_t epoch) {
  epoch_ = epoch;
  repeats_.clear();
}

}  // namespace sluice::scheduler
