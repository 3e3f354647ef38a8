// A number of partitions.
#pragma once
#include <concepts>
#include <string>
#include <utility>

#include "sluice/base/error.hpp"
#include "sluice/base/ids.hpp"

namespace sluice {

/// A type of its own, so that Partitions{8} is never taken for a shipped argument or for a range's step.
class Partitions {
 public:
  template <std::integral Integer>
  explicit Partitions(Integer count) : count_(static_cast<PartitionId>(count)) {
    if (std::cmp_less(count, 1) || std::cmp_greater(count, kMostPartitions)) {
      throw UsageError("a dataset has from 1 to " + std::to_string(kMostPartitions) + " partitions, not " +
                       std::to_string(count));
    }
  }

  [[nodiscard]] PartitionId count() const { return count_; }

 private:
  PartitionId count_;
};

}  // namespace sluice
