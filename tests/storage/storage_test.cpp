#include <map>
#include <random>
#include <thread>
#include <vector>

#include "sluice/base/error.hpp"
#include "sluice/storage/block_cache.hpp"
#include "sluice/storage/workspace.hpp"
#include "support/catch.hpp"

namespace sluice::test {
namespace {
using namespace storage;
using Catch::Matchers::ContainsSubstring;

struct ChargedBlock final : Block {
  explicit ChargedBlock(Charge taken) : charge(std::move(taken)) {}
  FrameSet frames(Space& /*space*/) const override { return {}; }
  Charge charge;
};

/// A cache with room for four blocks.
struct SmallCache {
  bool put(DatasetId dataset, PartitionId partition, bool droppable = true) {
    auto charge = budget.try_store(kMiB, dataset);
    if (!charge) return false;
    cache.put({dataset, partition}, std::make_shared<ChargedBlock>(std::move(*charge)), kMiB, droppable);
    return true;
  }
  std::vector<DatasetId> dropped() {
    std::vector<DatasetId> datasets;
    for (const CacheChange& change : cache.take_changes())
      if (!change.held) datasets.push_back(change.block.dataset);
    return datasets;
  }

  MemoryBudget budget{6 * kMiB, 1};
  BlockCache cache{budget};
};

TEST_CASE_METHOD(SmallCache, "a full cache drops the least recently used block that may be dropped") {
  for (const DatasetId dataset : {1U, 2U, 3U, 4U}) REQUIRE(put(dataset, 0, dataset != 1));
  CHECK(cache.get({2, 0}) != nullptr);
  for (const DatasetId dataset : {5U, 6U, 7U}) CHECK(put(dataset, 0));
  CHECK(dropped() == std::vector<DatasetId>{3, 4, 2});
  CHECK(cache.get({3, 0}) == nullptr);
  cache.erase(1);
  CHECK(budget.stored() == 3 * kMiB);
}

TEST_CASE_METHOD(SmallCache, "a dataset does not evict its own blocks") {
  for (PartitionId partition = 0; partition < 6; ++partition) CHECK(put(1, partition) == (partition < 4));
  CHECK(dropped().empty());
}

TEST_CASE_METHOD(SmallCache, "working memory evicts cached blocks, and never the reverse") {
  for (const DatasetId dataset : {1U, 2U, 3U, 4U}) REQUIRE(put(dataset, 0));
  Workspace workspace(budget);
  {
    Reservation table(workspace);
    table.cover(4 * kMiB);
    CHECK(dropped() == std::vector<DatasetId>{1, 2});
    table.cover(6 * kMiB);
    CHECK_FALSE(put(5, 0));
    CHECK_THROWS_AS(table.cover(7 * kMiB), MemoryError);
  }
  CHECK(put(5, 0));
  CHECK(workspace.peak() == 6 * kMiB);
}

constexpr BucketId kBuckets = 7;
/// The frames of each bucket and map, in the order written.
using FrameModel = std::map<std::pair<BucketId, PartitionId>, std::vector<std::string>>;

/// Adds about 1.5 MiB from four maps, some frames empty and one larger than a reader's buffer.
FrameModel add_frames(FrameStore& store, AttemptId attempt, PartitionId first_map) {
  std::mt19937 random(attempt);
  FrameModel model;
  for (int i = 0; i < 1200; ++i) {
    std::string bytes(i == 500 ? 300'001 : random() % 5 * 499, '\0');
    for (std::size_t at = 0; at < bytes.size(); at += 61) bytes[at] = static_cast<char>(random());
    Frame frame{};
    frame.header.bucket = static_cast<BucketId>(random() % kBuckets);
    frame.header.map = first_map + static_cast<PartitionId>(random() % 4);
    frame.header.attempt = attempt;
    frame.header.rows = 1;
    frame.header.size = bytes.size();
    frame.data = reinterpret_cast<const std::byte*>(bytes.data());
    store.add({&frame, 1});
    model[{frame.header.bucket, frame.header.map}].push_back(bytes);
  }
  return model;
}

bool holds(const FrameSet& frames, const FrameModel& model) {
  for (BucketId bucket = 0; bucket <= kBuckets; ++bucket) {
    std::vector<std::string> expected;
    for (const auto& [key, written] : model)
      if (key.first == bucket) expected.insert(expected.end(), written.begin(), written.end());
    std::vector<std::string> read;
    FrameReader reader(frames, bucket);
    while (const auto frame = reader.next())
      read.emplace_back(reinterpret_cast<const char*>(frame->data), frame->header.size);
    if (read != expected || frames.totals(bucket).rows != expected.size()) return false;
  }
  return true;
}

TEST_CASE("a bucket is read by map and then as written, whichever threads wrote it and whatever was spilled") {
  const std::size_t memory = GENERATE(256 * kKiB, 2 * kMiB, 256 * kMiB);
  CAPTURE(memory);
  const TempFolder folder;
  Space space(memory, 2, folder.path());
  {
    FrameStore store(space);
    FrameModel other;
    std::thread writer([&] { other = add_frames(store, 1, 4); });
    FrameModel model = add_frames(store, 2, 0);
    writer.join();
    model.merge(other);
    const FrameSet frames = store.seal();
    CHECK(space.budget.stored() <= memory);
    CHECK(holds(frames, model));
    frames.move_to_disk();
    CHECK(space.budget.stored() == 0);
    CHECK(holds(frames, model));
  }
  CHECK(std::filesystem::is_empty(folder.path()));
}

TEST_CASE("a discarded attempt leaves no frames, even when the store is sealed again") {
  const TempFolder folder;
  Space space(GENERATE(2 * kMiB, 256 * kMiB), 1, folder.path());
  FrameStore store(space);
  add_frames(store, 1, 0);
  FrameModel model = add_frames(store, 2, 4);
  const FrameSet first = store.seal([](AttemptId attempt) { return attempt == 2; });
  FrameModel retried = add_frames(store, 3, 0);
  CHECK(holds(first, model));
  model.merge(retried);
  CHECK(holds(store.seal(), model));
}

TEST_CASE("a spill that fails names the folder, loses nothing, and can be tried again") {
  const TempFolder folder;
  const std::string obstacle = folder.write("file", "");
  Space space(256 * kMiB, 1, obstacle + "/scratch");
  FrameStore store(space);
  const FrameModel model = add_frames(store, 1, 0);
  const FrameSet frames = store.seal();
  CHECK_THAT(error_of([&] { frames.move_to_disk(); }), ContainsSubstring(obstacle) && ContainsSubstring("--scratch"));
  CHECK(holds(frames, model));

  std::filesystem::remove(obstacle);
  std::filesystem::create_directories(obstacle + "/scratch");
  frames.move_to_disk();
  CHECK(holds(frames, model));
}

}  // namespace
}  // namespace sluice::test
