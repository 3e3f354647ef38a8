#include "sluice/rdd/partitioner.hpp"

#include <fmt/format.h>

namespace sluice::rdd {

void refuse_partition(std::int64_t given, PartitionId partitions) {
  throw UsageError(
      fmt::format("a custom partitioner returned {}, and its partitions are 0 to {}", given, partitions - 1));
}

Partitioning choose_partitioning(const std::optional<Partitioning>& wanted, bool whole_row,
                                 std::initializer_list<const scheduler::Dataset*> inputs) {
  constexpr PartitionId kFarFewer = 8;
  PartitionId most = 1;
  for (const auto* input : inputs) most = std::max(most, input->partitions);
  Partitioning chosen = wanted.value_or(Partitioning{most, {}, whole_row});
  PartitionId least_worth_keeping = most / kFarFewer;
  for (const auto* input : inputs) {
    const auto& own = input->partitioning;
    if (wanted || !own || own->whole_row != whole_row || own->partitions <= least_worth_keeping) continue;
    chosen = *own;
    least_worth_keeping = own->partitions;
  }
  chosen.whole_row = whole_row;
  return chosen;
}

}  // namespace sluice::rdd
