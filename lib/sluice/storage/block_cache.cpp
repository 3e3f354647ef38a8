#include "sluice/storage/block_cache.hpp"

#include <utility>

namespace sluice::storage {

class BlockCache::Entry final : public Resident {
 public:
  Entry(BlockCache& cache, BlockId id, std::shared_ptr<const Block> block, bool droppable)
      : Resident(cache.budget_), cache_(cache), id_(id), block_(std::move(block)), droppable_(droppable) {}

  std::shared_ptr<const Block> use() {
    if (droppable_) touch(id_.dataset);
    return block_;
  }

 private:
  void evict() override { cache_.drop(id_); }

  BlockCache& cache_;
  BlockId id_;
  std::shared_ptr<const Block> block_;
  bool droppable_;
};

void BlockCache::put(BlockId id, std::shared_ptr<const Block> block, std::uint64_t bytes, bool droppable) {
  auto entry = std::make_shared<Entry>(*this, id, std::move(block), droppable);
  const std::scoped_lock lock(mutex_);
  entry->use();
  entries_[id].swap(entry);
  changes_.push_back({id, true, bytes});
}

std::shared_ptr<const Block> BlockCache::get(BlockId id) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(id);
  return found == entries_.end() ? nullptr : found->second->use();
}

void BlockCache::drop(BlockId id) {
  decltype(entries_)::node_type released;  // freed after the lock is
  const std::scoped_lock lock(mutex_);
  released = entries_.extract(id);
  changes_.push_back({id, false, 0});
}

void BlockCache::erase(DatasetId dataset) {
  std::vector<std::shared_ptr<Entry>> released;  // freed after the lock is
  const std::scoped_lock lock(mutex_);
  for (auto at = entries_.lower_bound({dataset, 0}); at != entries_.end() && at->first.dataset == dataset;) {
    released.push_back(std::move(at->second));
    at = entries_.erase(at);
  }
}

std::vector<CacheChange> BlockCache::take_changes() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(changes_, {});
}

}  // namespace sluice::storage
