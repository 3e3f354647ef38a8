// Which partition a key goes to.
#pragma once
#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "sluice/rdd/partitions.hpp"
#include "sluice/rdd/recipe.hpp"
#include "sluice/serial/key_order.hpp"

namespace sluice::rdd {

using scheduler::Partitioning;

[[noreturn]] void refuse_partition(std::int64_t given, PartitionId partitions);

/// A Partitioning, made ready to be asked.
template <class K>
class KeyRouter {
 public:
  using Rule = std::function<std::int64_t(const K&)>;

  template <class F>
  static Rule load(const SharedBytes& function) {
    return [f = serial::from_bytes<F>(function)](const K& key) { return static_cast<std::int64_t>(f(key)); };
  }

  explicit KeyRouter(const Partitioning& partitioning) : partitions_(partitioning.partitions) {
    if (partitioning.rule.function != serial::kNoFunction)
      rule_ =
          serial::function_with_id<Rule(const SharedBytes&)>(partitioning.rule.function)(partitioning.rule.arguments);
  }

  [[nodiscard]] PartitionId partitions() const { return partitions_; }
  [[nodiscard]] bool hashes() const { return !rule_; }

  [[nodiscard]] PartitionId partition_of(const K& key, std::uint64_t hash) const {
    if (hashes()) return scale_hash(hash, partitions_);
    const std::int64_t chosen = rule_(key);
    if (chosen < 0 || chosen >= partitions_) refuse_partition(chosen, partitions_);
    return static_cast<PartitionId>(chosen);
  }

 private:
  PartitionId partitions_;
  Rule rule_;
};

/// `wanted` if there is one. Otherwise an input's own partitioning, which saves its shuffle, unless it has far fewer
/// partitions than another input; and failing that, hashing into as many partitions as the largest input has.
[[nodiscard]] Partitioning choose_partitioning(const std::optional<Partitioning>& wanted, bool whole_row,
                                               std::initializer_list<const scheduler::Dataset*> inputs);

}  // namespace sluice::rdd

namespace sluice {

/// Two datasets are co-partitioned if they were partitioned by copies of one partitioner, or by hash into as many
/// parts.
template <class K>
class Partitioner {
 public:
  /// Leaves the choice to the operation.
  Partitioner() = default;
  /// By hash.
  Partitioner(Partitions partitions) : partitioning_(rdd::Partitioning{partitions.count(), {}, false}) {}

  /// f(key, extra...) returns the partition, from 0.
  template <class F, class... Extra>
  [[nodiscard]] static Partitioner custom(Partitions partitions, F f, const Extra&... extra) {
    const auto rule = with(f, extra...);
    Partitioner made(partitions);
    made.partitioning_->rule = {
        serial::function_id<&rdd::KeyRouter<K>::template load<std::remove_const_t<decltype(rule)>>>(),
        serial::to_bytes(rule)};
    return made;
  }

  /// Each bound is the least key of a partition; lesser keys than all of them go to partition 0.
  [[nodiscard]] static Partitioner range(std::vector<K> bounds) {
    std::sort(bounds.begin(), bounds.end(), less);
    const auto rule = [](const K& key, const std::vector<K>& sorted) {
      return std::upper_bound(sorted.begin(), sorted.end(), key, less) - sorted.begin();
    };
    return custom(Partitions{bounds.size() + 1}, rule, bounds);
  }

  [[nodiscard]] const std::optional<rdd::Partitioning>& partitioning() const { return partitioning_; }

 private:
  static bool less(const K& a, const K& b) { return serial::compare_keys(a, b) < 0; }

  std::optional<rdd::Partitioning> partitioning_;
};

}  // namespace sluice
