// The graph of datasets that the user's program builds on the driver. It is untyped, so the scheduler compiles once.
#pragma once
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sluice/base/source_line.hpp"
#include "sluice/executor/protocol.hpp"
#include "sluice/io/file_list.hpp"

namespace sluice::scheduler {

class Driver;
struct Dataset;
using DatasetPtr = std::shared_ptr<Dataset>;

/// Where a dataset's rows are known to be. Two datasets with equal ones can be joined without a shuffle.
struct Partitioning {
  PartitionId partitions = 0;
  executor::Recipe rule;   ///< none for hashing
  bool whole_row = false;  ///< the row is its own key; otherwise it is a pair, keyed by its first half

  friend bool operator==(const Partitioning&, const Partitioning&) = default;
};

/// Something that must be found out, by a stage of its own, before a dataset can be computed: a sort's splitters,
/// or the offsets of zip_with_index. So those operations are as lazy as any other.
struct Survey {
  DatasetPtr action;
  /// Turns the action's results, in partition order, into the last argument of the dataset's kernel.
  std::function<SharedBytes(const std::vector<SharedBytes>&)> conclude;
  std::optional<SharedBytes> result;
  std::uint64_t fingerprint = 0;  ///< of the result
};

struct MapOutput {
  int rank = kNoRank;
  AttemptId attempt = 0;
  /// Set by the first attempt that succeeds, and kept when the output is lost, to tell if a later one differs.
  std::optional<std::uint64_t> fingerprint;
};

/// A dataset's dependence on all partitions of another, and the state of the map output between them.
struct Shuffle {
  DatasetPtr writer;
  std::vector<MapOutput> outputs;
  /// Empty unless every output is there and sealed.
  std::vector<shuffle::PartitionSize> sizes;
  /// Of all outputs, when they were last sealed.
  std::uint64_t fingerprint = 0;
  /// Some output was computed again and came out differently, so what was made from the old one is void.
  bool changed = false;
};

struct CachedPartition {
  int rank = kNoRank;
  std::uint64_t bytes = 0;
  int spare = kNoRank;  ///< has a second copy
};

/// Where a persisted dataset's partitions are, as far as the driver has heard.
struct Cache {
  Storage level = Storage::none;
  serial::FunctionId kernel = serial::kNoFunction;
  std::vector<CachedPartition> partitions;
  std::size_t held = 0;
  /// Of the shuffled data that the blocks were made from.
  std::uint64_t basis = 0;
  /// The blocks are the data itself, so no other level applies.
  bool fixed = false;

  void set(PartitionId partition, CachedPartition place) {
    held += (place.rank != kNoRank ? 1 : 0) - (partitions[partition].rank != kNoRank ? 1 : 0);
    partitions[partition] = place;
  }

  /// Forgets the copy on `rank`, if there is one.
  void lose(PartitionId partition, int rank) {
    CachedPartition& place = partitions[partition];
    if (place.spare == rank) place.spare = kNoRank;
    if (place.rank == rank) set(partition, {place.spare, place.bytes});
  }
};

/// Makes a barrier stage of the map side of a shuffle.
struct GangSpec {
  Members members = Members::per_slot;
  std::function<std::optional<CurvePoint>(const SharedBytes&)> on_message = {};
  std::uint64_t arguments = 0;  ///< a hash of the user's function's
  std::optional<SharedBytes> state = {};
  /// What the latest attempt began with. If its output is lost, the same start makes it again.
  std::optional<SharedBytes> start = {};
  /// Of its output, once it has run to its end.
  std::optional<std::uint64_t> fingerprint = {};
};

/// What an operation says about the dataset that it makes.
struct DatasetSpec {
  std::string name;
  PartitionId partitions = 0;
  executor::Recipe recipe;
  std::vector<DatasetPtr> parents = {};
  executor::Layout layout = executor::Layout::aligned;
  // As executor::Step has them.
  std::vector<PartitionId> cuts = {};
  std::vector<executor::SourcePartition> sources = {};
  std::uint32_t shared_parents = 0;
  std::optional<Partitioning> partitioning = {};
  /// One for each partition, sent only to the rank that computes it.
  std::vector<SharedBytes> slices = {};
  /// If there are any, the only rank that can compute each partition.
  std::vector<int> homes = {};
  std::unique_ptr<Shuffle> shuffle = {};
  std::unique_ptr<Survey> survey = {};
  storage::BucketId lanes = 1;
  /// A dataset with a shuffle whose partitions have as many rows as this one's.
  DatasetPtr sized_like = {};
  /// The rows in each partition, if they are known without computing them.
  std::shared_ptr<const std::vector<std::uint64_t>> sizes = {};
  /// Its rows are the engine's (frames, lanes, results), not the user's.
  bool internal = false;
  bool draws_seed = true;  ///< unless it is internal
  /// An action whose input is about to be computed again, and will add to accumulators then.
  bool rehearsal = false;
  bool pulls = false;
  /// Two attempts at a partition would write to the same place, so stragglers are not copied.
  bool writes_in_place = false;
  unsigned cores = 1;
  /// Tells which copies of checkpoints it is made from.
  std::uint64_t ancestry = 0;
  /// What a source reads.
  std::vector<io::InputFile> files = {};
};

/// What events tell of a dataset. Nothing that is computed or saved depends on it.
struct Provenance {
  SourceLine line;                 ///< of the call that made it, or else persisted it
  SourceLine after;                ///< the last line that is known in its lineage
  std::optional<StageId> made_by;  ///< the last stage to compute it
  DatasetId made_for = 0;          ///< that stage's last dataset
  double times_computed = 0;       ///< a stage of half the partitions counts as a half
};

/// Once the driver has adopted it, whatever can change does so under the driver's lock.
struct Dataset : DatasetSpec {
  explicit Dataset(DatasetSpec spec) : DatasetSpec(std::move(spec)) {}
  Dataset(const Dataset&) = delete;
  Dataset& operator=(const Dataset&) = delete;
  /// Frees the dataset's blocks on all ranks. It does not recurse, however long the lineage.
  ~Dataset();

  /// Calls `visit` for each dataset that this one needs: parents, its shuffle's writer and its survey's action.
  void for_each_dependency(FunctionRef<void(const Dataset&)> visit) const;

  DatasetId id = 0;  ///< greater than that of anything it depends on
  std::uint64_t seed = 0;
  std::uint64_t digest = 0;  ///< only with a checkpoint folder
  /// Its blocks took long enough to make that tasks were saved on the way.
  bool valuable = false;
  /// How often what had been computed of it was void, because a shuffle behind it came out differently.
  unsigned rollbacks = 0;
  std::optional<Cache> cache;
  std::unique_ptr<GangSpec> gang;  ///< on a shuffle's writer, whose parent is fitted to the gang
  Provenance provenance;
  std::weak_ptr<Driver> driver;
};

/// The lineage as an indented tree, one dataset a line, indented further at each shuffle and branch.
[[nodiscard]] std::string describe_lineage(const Dataset& dataset);

}  // namespace sluice::scheduler
