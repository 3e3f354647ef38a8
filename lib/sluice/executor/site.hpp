// What the tasks of one rank share.
#pragma once
#include <cstdint>
#include <string>

#include "sluice/shuffle/map_outputs.hpp"
#include "sluice/storage/block_cache.hpp"
#include "sluice/storage/frame_store.hpp"

namespace sluice::executor {

struct SiteOptions {
  int rank = 0;
  unsigned slots = 1;
  std::size_t memory = 0;
  std::string scratch;
  /// The size past which an operator splits its work. It shapes the order of rows, so all ranks have the same.
  std::size_t table_limit = 0;
  std::uint64_t max_result_size = 0;
  /// Map output may be made again, after a loss or in a resumed run, and a fingerprint tells if it came out the same.
  bool fingerprints = false;
};

struct Site {
  explicit Site(const SiteOptions& given) : options(given), space(given.memory, given.slots, given.scratch) {}

  const SiteOptions options;
  storage::Space space;
  storage::BlockCache cache{space.budget};
  shuffle::MapOutputs map_outputs{space};
};

}  // namespace sluice::executor
