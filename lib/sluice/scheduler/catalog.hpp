// The datasets that are alive, and what the ranks hold of each.
#pragma once
#include <map>
#include <span>

#include "sluice/executor/cluster.hpp"
#include "sluice/scheduler/digests.hpp"
#include "sluice/scheduler/journal.hpp"
#include "sluice/scheduler/lineage.hpp"

namespace sluice::scheduler {

class Catalog {
 public:
  /// `journal` is null without a checkpoint folder.
  explicit Catalog(executor::Cluster& cluster, Journal* journal = nullptr) : cluster_(cluster), journal_(journal) {}

  /// Gives the dataset its id, its seed and its digest.
  void add(Dataset& dataset);
  void remove(Dataset& dataset);

  /// Makes `dataset` a source, as `spec` describes, and leaves its old recipe and lineage in `spec`. False if it would
  /// be partitioned differently than datasets that were made from it expect.
  [[nodiscard]] bool rebase(Dataset& dataset, DatasetSpec& spec);

  /// What the seeds and digests of the next datasets depend on.
  struct Position {
    std::uint64_t seeds;
    std::uint64_t epoch;
  };
  [[nodiscard]] Position position() const { return {last_seed_, digests_.epoch()}; }
  void go_to(Position position);
  void absorb(std::uint64_t hash) { digests_.absorb(hash); }

  /// Frees whatever was cached at another level. Storage::none only does that.
  void persist(Dataset& dataset, Storage level, serial::FunctionId kernel);
  void note(int rank, std::span<const storage::CacheChange> changes);

  /// Forgets the map output and the cached blocks of ranks that have died.
  void lose(std::span<const int> ranks);
  /// Discards everything that was computed from `source`, however indirectly.
  void discard_descendants(Dataset& source);

 private:
  void release_cache(Dataset& dataset);
  void drop_saved(std::uint64_t digest);

  executor::Cluster& cluster_;
  Journal* journal_;
  Digests digests_;
  std::map<DatasetId, Dataset*> datasets_;
  DatasetId last_id_ = 0;
  std::uint64_t last_seed_ = 0;
};

}  // namespace sluice::scheduler
