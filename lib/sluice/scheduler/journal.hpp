// The tasks and jobs that this run, or an interrupted one before it, has finished and saved unasked.
//
// Work is found by its dataset's digest, which covers the lineage's code and arguments. So a difference in either can
// only make it be computed again.
#pragma once
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "sluice/executor/protocol.hpp"
#include "sluice/io/record_file.hpp"
#include "sluice/scheduler/run_folder.hpp"

namespace sluice::scheduler {

using Updates = std::vector<executor::AccumulatorUpdate>;

/// All that a task did, apart from what the user's code did outside Sluice.
struct SavedTask {
  std::uint64_t dataset = 0;  ///< its digest
  PartitionId partition = 0;
  /// Of the shuffled data that it was made from. If that comes out differently in a later run, the task is void.
  std::uint64_t basis = 0;
  SharedBytes result;
  Updates updates;
  std::vector<executor::SavedBlock> blocks;
};

/// Stands in for a job's tasks once their blocks have been dropped.
struct SavedJob {
  std::uint64_t key = 0;
  std::vector<SharedBytes> results;
  Updates updates;
  std::set<std::uint64_t> block_digests;
};

/// A failure to write is mentioned once, and ends the saving.
class Journal {
 public:
  /// Reads what an interrupted run left. If its identity was another, says so and removes it.
  Journal(const RunFolder& run, double long_stage);

  [[nodiscard]] const executor::Saving& saving() const { return saving_; }

  [[nodiscard]] std::optional<SavedTask> take_task(std::uint64_t dataset, PartitionId partition, std::uint64_t basis);
  /// Nothing if the job's blocks are all there: its tasks will bring them back for later jobs.
  [[nodiscard]] std::optional<SavedJob> take_job(std::uint64_t key);
  void save(SavedTask task) { append(std::move(task)); }
  void save(SavedJob job) { append(std::move(job)); }

  /// Removes the saved blocks of the step with that digest.
  void drop_blocks(std::uint64_t digest);
  /// Removes everything: there is nothing left to resume.
  void discard();

 private:
  using Record = std::variant<Identity, SavedTask, SavedJob>;
  void append(const Record& record);
  void open();
  void mention_resuming();

  const RunFolder& run_;
  executor::Saving saving_;
  std::optional<io::RecordLog> log_;
  std::optional<Identity> earlier_;
  std::uint64_t inputs_version_ = 0;
  std::map<std::pair<std::uint64_t, PartitionId>, SavedTask> tasks_;
  std::map<std::uint64_t, SavedJob> jobs_;
  std::set<std::uint64_t> block_digests_;
  bool mentioned_ = false;
};

}  // namespace sluice::scheduler
