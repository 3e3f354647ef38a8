#include "sluice/scheduler/catalog.hpp"

#include <algorithm>
#include <exception>
#include <unordered_set>

#include "sluice/scheduler/provenance.hpp"

namespace sluice::scheduler {

void Catalog::add(Dataset& dataset) {
  dataset.id = ++last_id_;
  // Only transformations count, so a random stream does not depend on which actions ran before its dataset was made.
  if (!dataset.internal && dataset.draws_seed) dataset.seed = ++last_seed_;
  dataset.for_each_dependency([&dataset](const Dataset& dependency) {
    if (dependency.ancestry != 0 && dependency.ancestry != dataset.ancestry)
      dataset.ancestry = dataset.ancestry == 0 ? dependency.ancestry : mix(dataset.ancestry, dependency.ancestry);
  });
  note_source_line(dataset);
  if (journal_ != nullptr) dataset.digest = digests_.of(dataset);
  datasets_.emplace_hint(datasets_.end(), dataset.id, &dataset);
}

void Catalog::remove(Dataset& dataset) {
  datasets_.erase(dataset.id);
  persist(dataset, Storage::none, serial::kNoFunction);
  if (!dataset.shuffle) return;
  if (!dataset.shuffle->outputs.empty()) cluster_.send_all(executor::command::Release{dataset.shuffle->writer->id});
  drop_saved(dataset.shuffle->writer->digest);
}

void Catalog::drop_saved(std::uint64_t digest) {
  // An exception drops datasets on its way out of the program, and the next run will want them.
  if (journal_ != nullptr && std::uncaught_exceptions() == 0) journal_->drop_blocks(digest);
}

bool Catalog::rebase(Dataset& dataset, DatasetSpec& spec) {
  bool has_dependents = false;
  for (auto at = datasets_.upper_bound(dataset.id); at != datasets_.end(); ++at)
    at->second->for_each_dependency([&](const Dataset& dependency) { has_dependents |= &dependency == &dataset; });
  if (has_dependents && (spec.partitions != dataset.partitions || spec.partitioning != dataset.partitioning))
    return false;

  if (dataset.cache && dataset.cache->fixed) persist(dataset, Storage::none, serial::kNoFunction);
  if (dataset.cache && spec.partitions != dataset.partitions) {
    release_cache(dataset);
    dataset.cache->partitions.resize(spec.partitions);
  }
  std::swap<DatasetSpec>(dataset, spec);
  dataset.digest = digests_.of(dataset);
  return true;
}

void Catalog::go_to(Position position) {
  last_seed_ = position.seeds;
  digests_.go_to(position.epoch);
}

void Catalog::release_cache(Dataset& dataset) {
  cluster_.send_all(executor::command::Release{dataset.id});
  dataset.cache->partitions.assign(dataset.partitions, {});
  dataset.cache->held = 0;
}

void Catalog::persist(Dataset& dataset, Storage level, serial::FunctionId kernel) {
  if (dataset.cache && dataset.cache->level == level) return;
  if (dataset.cache) {
    release_cache(dataset);
    drop_saved(cache_digest(dataset));
  }
  dataset.cache.reset();
  if (level != Storage::none) dataset.provenance.times_computed = 0;  // filling the cache is no waste
  if (level != Storage::none) dataset.cache = Cache{level, kernel, std::vector<CachedPartition>(dataset.partitions)};
}

void Catalog::note(int rank, std::span<const storage::CacheChange> changes) {
  for (const auto& [block, held, bytes] : changes) {
    const auto found = datasets_.find(block.dataset);
    if (found == datasets_.end() || !found->second->cache) continue;
    Cache& cache = *found->second->cache;
    const CachedPartition known = cache.partitions[block.partition];
    if (!held)
      cache.lose(block.partition, rank);
    else if (rank != known.rank && rank != known.spare)
      cache.set(block.partition, {rank, bytes});
  }
}

void Catalog::lose(std::span<const int> ranks) {
  const auto is_lost = [ranks](int rank) { return std::ranges::contains(ranks, rank); };
  for (const auto& [id, dataset] : datasets_) {
    if (dataset->cache) {
      for (PartitionId partition = 0; partition < dataset->partitions; ++partition)
        for (const int rank : ranks) dataset->cache->lose(partition, rank);
    }
    if (!dataset->shuffle) continue;
    for (MapOutput& output : dataset->shuffle->outputs) {
      if (!is_lost(output.rank)) continue;
      output.rank = kNoRank;
      dataset->shuffle->sizes.clear();
    }
  }
}

void Catalog::discard_descendants(Dataset& source) {
  if (source.cache) release_cache(source);
  std::unordered_set<DatasetId> tainted{source.id};
  for (auto at = datasets_.upper_bound(source.id); at != datasets_.end(); ++at) {
    Dataset& dataset = *at->second;
    dataset.for_each_dependency([&](const Dataset& dependency) {
      if (tainted.contains(dependency.id)) tainted.insert(dataset.id);
    });
    if (!tainted.contains(dataset.id)) continue;
    ++dataset.rollbacks;
    if (dataset.cache) release_cache(dataset);
    if (dataset.survey && tainted.contains(dataset.survey->action->id)) dataset.survey->result.reset();
    if (dataset.shuffle) {
      for (MapOutput& output : dataset.shuffle->outputs) output.rank = kNoRank;
      dataset.shuffle->sizes.clear();
    }
  }
}

}  // namespace sluice::scheduler
