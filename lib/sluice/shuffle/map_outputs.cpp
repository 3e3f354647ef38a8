#include "sluice/shuffle/map_outputs.hpp"

#include <algorithm>

namespace sluice::shuffle {

std::shared_ptr<storage::FrameStore> MapOutputs::store_for(DatasetId shuffle) {
  const std::scoped_lock lock(mutex_);
  auto& store = outputs_[shuffle].store;
  if (!store) store = std::make_shared<storage::FrameStore>(space_);
  return store;
}

storage::FrameSet MapOutputs::seal(DatasetId shuffle, std::vector<AttemptId> kept) {
  std::ranges::sort(kept);
  auto sealed =
      store_for(shuffle)->seal([&kept](AttemptId attempt) { return std::ranges::binary_search(kept, attempt); });
  const std::scoped_lock lock(mutex_);
  return outputs_[shuffle].sealed = sealed;
}

storage::FrameSet MapOutputs::frames(DatasetId shuffle) {
  const std::scoped_lock lock(mutex_);
  const auto found = outputs_.find(shuffle);
  return found == outputs_.end() ? storage::FrameSet() : found->second.sealed;
}

void MapOutputs::erase(DatasetId shuffle) {
  decltype(outputs_)::node_type released;  // freed after the lock is
  const std::scoped_lock lock(mutex_);
  released = outputs_.extract(shuffle);
}

std::vector<PartitionSize> total_sizes(comm::World& world, const storage::FrameSet& own, PartitionId partitions,
                                       storage::BucketId lanes) {
  // Bytes above, rank below: the largest such word names the rank that holds the most.
  constexpr unsigned kRankBits = 22;
  std::vector<std::uint64_t> sums;
  std::vector<std::uint64_t> claims;
  for (const storage::RowTotals& totals : own.totals_by_group(partitions, lanes)) {
    sums.insert(sums.end(), {totals.rows, totals.bytes});
    claims.push_back(totals.bytes << kRankBits | static_cast<std::uint64_t>(world.rank()));
  }
  sums = comm::reduce(world, std::move(sums), comm::Combine::sum);
  claims = comm::reduce(world, std::move(claims), comm::Combine::max);

  std::vector<PartitionSize> sizes;
  sizes.reserve(claims.size());
  for (std::size_t p = 0; p < claims.size(); ++p)
    sizes.push_back(
        {{sums[2 * p], sums[2 * p + 1]}, static_cast<int>(claims[p] % (1U << kRankBits)), claims[p] >> kRankBits});
  return sizes;
}

}  // namespace sluice::shuffle
