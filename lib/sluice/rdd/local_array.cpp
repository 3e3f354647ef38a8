#include "sluice/rdd/local_array.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>

#include "sluice/rdd/ops/collect.hpp"
#include "sluice/scheduler/driver.hpp"

namespace sluice::rdd {
namespace {

struct Listed {
  std::mutex mutex;
  std::map<std::string, LentArray::Rows> arrays;
};

Listed& listed() {
  static Listed all;
  return all;
}

/// A partition's slice.
struct Share {
  std::string name;
  unsigned index, of;
};

}  // namespace

LentArray::LentArray(std::string name, Rows rows) : name_(std::move(name)) {
  const std::scoped_lock lock(listed().mutex);
  if (!listed().arrays.emplace(name_, rows).second)
    throw UsageError(fmt::format("there is a LocalArray named '{}' already", name_));
}

LentArray::~LentArray() {
  const std::scoped_lock lock(listed().mutex);
  listed().arrays.erase(name_);
}

LentPart lent_part(const Call& call, std::uint64_t type) {
  const auto share = serial::from_bytes<Share>(call.task().slice(call.step().dataset, call.partition()));
  const std::scoped_lock lock(listed().mutex);
  const auto found = listed().arrays.find(share.name);
  if (found == listed().arrays.end() || found->second.type != type)
    throw UsageError(
        fmt::format("this rank has no LocalArray named '{}' of that type; every rank must make one before sluice::run",
                    share.name));
  const std::size_t first = even_cut(found->second.count, share.of, share.index);
  return {found->second.data, first, even_cut(found->second.count, share.of, share.index + 1) - first};
}

DatasetPtr lent_source(scheduler::Driver& driver, const std::string& name, const Recipe& reader) {
  DatasetSpec spec{.name = fmt::format("local array '{}'", name), .recipe = reader};
  const std::vector<unsigned> slots = driver.slots();
  if (std::ranges::count(slots, 0U) > 0) throw UsageError(spec.name + " needs a task slot on every rank");
  for (int rank = 0; rank < std::ssize(slots); ++rank) {
    const unsigned own = slots[static_cast<std::size_t>(rank)];
    for (unsigned index = 0; index < own; ++index) spec.slices.push_back(serial::to_bytes(Share{name, index, own}));
    spec.homes.insert(spec.homes.end(), own, rank);
  }
  spec.partitions = static_cast<PartitionId>(spec.slices.size());
  const DatasetPtr source = driver.adopt(std::move(spec));
  // Once they are known as cached blocks, they can be brought to any task that needs them.
  persist(source, Storage::memory, reader.function);
  source->cache->fixed = true;
  (void)run_action(counter(source, source->name));
  return source;
}

}  // namespace sluice::rdd
