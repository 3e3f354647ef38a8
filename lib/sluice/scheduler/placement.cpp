#include "sluice/scheduler/placement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/container/flat_map.hpp>
#include <boost/container/small_vector.hpp>
#include <map>
#include <numeric>
#include <set>

#include "sluice/base/error.hpp"

namespace sluice::scheduler {
namespace {

/// What a task costs besides its input, in bytes' worth. It spreads the tasks that have next to no input.
constexpr double kTaskOverhead = 16 * 1024;

struct Demand {
  std::size_t task = 0;
  double cost = kTaskOverhead;
  int nearest = kNoRank;
  bool mostly_cached = false;
};

bool is_shared(const Need& need) { return need.partition == kEveryPartition; }

Demand demand_of(std::size_t task, std::span<const Need> needs) {
  Demand demand{.task = task};
  boost::container::small_flat_map<int, std::uint64_t, 4> held;
  std::uint64_t cached_bytes = 0;
  std::uint64_t shuffled_bytes = 0;
  for (const Need& need : needs) {
    if (is_shared(need)) continue;
    if (need.cached) {
      const CachedPartition& block = need.dataset->cache->partitions[need.partition];
      held[block.rank] += block.bytes + 1;
      cached_bytes += block.bytes + 1;
    } else {
      const auto& size = need.dataset->shuffle->sizes[need.partition];
      held[size.main_holder] += size.main_bytes;
      shuffled_bytes += size.totals.bytes;
    }
  }
  demand.cost += static_cast<double>(cached_bytes + shuffled_bytes);
  demand.nearest = std::ranges::max_element(held, {}, [](const auto& entry) { return entry.second; })->first;
  demand.mostly_cached = cached_bytes > shuffled_bytes;
  return demand;
}

/// The work given to each rank so far, for each task that it can run at once.
class Loads {
 public:
  explicit Loads(std::span<const unsigned> capacities) : capacities_(capacities), loads_(capacities.size()) {
    for (int rank = 0; rank < std::ssize(capacities); ++rank)
      if (can_run(rank)) by_load_.emplace(0, rank);
  }

  [[nodiscard]] bool can_run(int rank) const { return capacities_[static_cast<std::size_t>(rank)] > 0; }
  [[nodiscard]] int lightest() const { return by_load_.begin()->second; }
  [[nodiscard]] double with(int rank, double cost) const {
    return loads_[static_cast<std::size_t>(rank)] + cost / capacities_[static_cast<std::size_t>(rank)];
  }

  void add(int rank, double cost) {
    auto node = by_load_.extract({with(rank, 0), rank});
    node.value().first = loads_[static_cast<std::size_t>(rank)] = with(rank, cost);
    by_load_.insert(std::move(node));
  }

 private:
  std::span<const unsigned> capacities_;
  std::vector<double> loads_;
  std::set<std::pair<double, int>> by_load_;
};

std::vector<executor::Transfer> transfers_for(std::span<const TaskInputs> tasks, std::span<const int> ranks,
                                              std::span<const unsigned> capacities) {
  std::map<DatasetId, executor::Transfer> by_dataset;
  std::set<DatasetId> shared;
  for (std::size_t task = 0; task < tasks.size(); ++task) {
    for (const auto& [dataset, partition, cached] : tasks[task].needs) {
      const int from = cached ? dataset->cache->partitions[partition].rank : kNoRank;
      if (cached && from == ranks[task]) continue;
      auto& transfer = by_dataset[dataset->id];
      transfer.dataset = dataset->id;
      if (!cached) transfer.writer = dataset->shuffle->writer->id;
      transfer.lanes = cached ? 1 : dataset->lanes;
      if (partition != kEveryPartition) {
        transfer.moves.push_back({partition, from, ranks[task]});
      } else if (shared.insert(dataset->id).second) {
        for (int rank = 0; rank < std::ssize(capacities); ++rank)
          for (PartitionId each = 0; capacities[static_cast<std::size_t>(rank)] > 0 && each < dataset->partitions;
               ++each)
            transfer.moves.push_back({each, kNoRank, rank});
      }
    }
  }
  std::vector<executor::Transfer> transfers;
  for (auto& [id, transfer] : by_dataset) {
    std::ranges::sort(transfer.moves);
    transfer.moves.erase(std::ranges::unique(transfer.moves).begin(), transfer.moves.end());
    transfers.push_back(std::move(transfer));
  }
  return transfers;
}

/// The rank of each task, when each rank has a run of them.
std::vector<int> ranks_in_runs(std::size_t tasks, std::span<const unsigned> capacities) {
  const std::uint64_t all = std::accumulate(capacities.begin(), capacities.end(), std::uint64_t{0});
  std::vector<int> ranks;
  std::uint64_t before = 0;
  for (int rank = 0; const unsigned capacity : capacities)
    ranks.resize(even_cut(tasks, all, before += capacity), rank++);
  return ranks;
}

}  // namespace

Placement place_tasks(std::span<const TaskInputs> tasks, std::span<const unsigned> capacities, bool fills_cache) {
  Placement placement{std::vector<int>(tasks.size(), kNoRank), {}};
  std::vector<Demand> demands;
  double total = 0;
  for (std::size_t task = 0; task < tasks.size(); ++task) {
    const int home = placement.ranks[task] = tasks[task].home;
    if (home != kNoRank && capacities[static_cast<std::size_t>(home)] == 0)
      throw Error(fmt::format("a task needs a local array of rank {}, which is lost", home));
    if (home == kNoRank && !std::ranges::all_of(tasks[task].needs, is_shared))
      total += demands.emplace_back(demand_of(task, tasks[task].needs)).cost;
  }
  std::ranges::stable_sort(demands, std::greater{}, [](const Demand& d) { return std::pair(d.mostly_cached, d.cost); });

  const double share = total / std::accumulate(capacities.begin(), capacities.end(), 0.0);
  Loads loads(capacities);
  const std::vector<int> in_runs = ranks_in_runs(fills_cache ? tasks.size() : 0, capacities);
  for (const Demand& demand : demands) {
    const int near = fills_cache && !demand.mostly_cached ? in_runs[demand.task] : demand.nearest;
    const bool stays = loads.can_run(near) &&
                       (demand.mostly_cached || loads.with(near, 0) == 0 || loads.with(near, demand.cost / 2) <= share);
    const int rank = stays ? near : loads.lightest();
    loads.add(rank, demand.cost);
    placement.ranks[demand.task] = rank;
  }
  placement.transfers = transfers_for(tasks, placement.ranks, capacities);
  return placement;
}

}  // namespace sluice::scheduler
