// Names for datasets that hold from one run of a program to the next.
#pragma once
#include <cstdint>
#include <unordered_map>

#include "sluice/base/hash.hpp"
#include "sluice/scheduler/lineage.hpp"

namespace sluice::scheduler {

[[nodiscard]] inline std::uint64_t hash_of(const SharedBytes& bytes) {
  return hash_bytes(bytes.bytes().data(), bytes.size());
}

/// Of the blocks of a persisted dataset.
[[nodiscard]] inline std::uint64_t cache_digest(const Dataset& dataset) {
  return mix(dataset.digest, static_cast<std::uint64_t>(dataset.cache->level));
}

class Digests {
 public:
  /// Covers the dataset's code, arguments, inputs and lineage, and all that has been absorbed. A dataset that is the
  /// same as an earlier one in all those still gets a digest of its own.
  [[nodiscard]] std::uint64_t of(const Dataset& dataset);

  /// Takes in something that later datasets may depend on unseen, such as a broadcast's value.
  void absorb(std::uint64_t hash) { go_to(mix(epoch_, hash)); }
  [[nodiscard]] std::uint64_t epoch() const { return epoch_; }
  void go_to(std::uint64_t epoch);

 private:
  std::uint64_t epoch_ = 0;
  std::unordered_map<std::uint64_t, std::uint64_t> repeats_;
};

}  // namespace sluice::scheduler
