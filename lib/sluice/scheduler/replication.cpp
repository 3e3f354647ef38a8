#include "sluice/scheduler/replication.hpp"

#include <algorithm>

namespace sluice::scheduler {

std::vector<executor::Transfer> plan_replicas(std::span<Dataset* const> persisted, std::span<const unsigned> slots) {
  std::vector<executor::Transfer> transfers;
  for (const Dataset* dataset : persisted) {
    if (dataset->cache->level != Storage::replicated) continue;
    std::vector<int> ring;
    for (int rank = 0; rank < std::ssize(slots); ++rank)
      if (slots[static_cast<std::size_t>(rank)] > 0) ring.push_back(rank);

    executor::Transfer transfer{dataset->id, std::nullopt, 1, {}};
    for (PartitionId partition = 0; partition < dataset->partitions && ring.size() > 1; ++partition) {
      const CachedPartition& block = dataset->cache->partitions[partition];
      if (block.rank == kNoRank || block.spare != kNoRank) continue;
      const auto place = static_cast<std::size_t>(std::ranges::lower_bound(ring, block.rank) - ring.begin());
      transfer.moves.push_back({partition, block.rank, ring[(place + ring.size() / 2) % ring.size()]});
    }
    if (!transfer.moves.empty()) transfers.push_back(std::move(transfer));
  }
  return transfers;
}

void note_replicas(std::span<Dataset* const> persisted, std::span<const executor::Transfer> transfers) {
  for (const executor::Transfer& transfer : transfers) {
    Cache& cache = *(*std::ranges::find(persisted, transfer.dataset, &Dataset::id))->cache;
    for (const executor::Move& move : transfer.moves)
      if (cache.partitions[move.partition].rank == move.from) cache.partitions[move.partition].spare = move.to;
  }
}

}  // namespace sluice::scheduler
