// The datasets that are alive, and what the ranks hold of each.
#pragma once
#include <map>
#include <span>

#include "sluice/executor/cluster.hpp"
#include "sluice/scheduler/lineage.hpp"

namespace sluice::scheduler {

class Catalog {
 public:
  explicit Catalog(executor::Cluster& cluster) : cluster_(cluster) {}

  /// Gives the dataset its id and its seed.
  void add(Dataset& dataset);
  void remove(Dataset& dataset);

  /// Frees whatever was cached at another level. Storage::none only does that.
  void persist(Dataset& dataset, Storage level, serial::FunctionId kernel);
  void note(int rank, std::span<const storage::CacheChange> changes);

  /// Forgets the map output and the cached blocks of ranks that have died.
  void lose(std::span<const int> ranks);
  /// Discards everything that was computed from `source`, however indirectly.
  void discard_descendants(Dataset& source);

 private:
  void release_cache(Dataset& dataset);

  executor::Cluster& cluster_;
  std::map<DatasetId, Dataset*> datasets_;
  DatasetId last_id_ = 0;
  std::uint64_t last_seed_ = 0;
};

}  // namespace sluice::scheduler
