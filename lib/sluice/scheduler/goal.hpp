// What a stage is run for.
#pragma once
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "sluice/scheduler/lineage.hpp"

namespace sluice::scheduler {

/// How a task is run that had been sent to a rank that died, and has not finished since.
enum class Caution : std::uint8_t {
  none,
  off_driver,  ///< it was probably still in the queue
  alone,       ///< it may be the cause, so it runs with nothing else in its process, which is not the driver's
};

/// What is known of a task's earlier attempts.
struct TaskHistory {
  unsigned attempts = 0;
  unsigned failures = 0;
  Caution caution = Caution::none;
  unsigned deaths = 0;
  unsigned deaths_alone = 0;
  int last_rank = kNoRank;
  bool copied = false;
};

/// Partitions of one dataset that a job needs computed. A goal is usually met by one stage, and takes more when
/// blocks are evicted, ranks lost, tasks restored or stragglers copied.
class Goal {
 public:
  /// The results of these partitions of an action.
  Goal(Dataset& action, std::vector<PartitionId> partitions);
  /// The map output of `reader`'s shuffle.
  [[nodiscard]] static Goal for_shuffle(Dataset& reader);
  [[nodiscard]] static Goal for_survey(Dataset& surveyed);

  /// The dataset that its tasks compute.
  [[nodiscard]] Dataset& last() const { return *last_; }
  /// Null unless the goal is of that kind.
  [[nodiscard]] Dataset* reader() const { return reader_; }
  [[nodiscard]] Dataset* surveyed() const { return surveyed_; }

  [[nodiscard]] std::size_t size() const { return partitions_.size(); }
  [[nodiscard]] PartitionId partition(std::size_t position) const { return partitions_[position]; }
  [[nodiscard]] std::vector<std::size_t> missing() const;
  [[nodiscard]] TaskHistory& history(std::size_t position) { return histories_[position]; }
  [[nodiscard]] TaskHistory history_or_none(std::size_t position) const;

  /// For a shuffle whose map side is a gang: forgets all its output, and expects that many members'.
  void start_over_with(PartitionId members);

  /// Keeps what a successful attempt made. False if an earlier one has already been counted in the accumulators.
  bool accept(std::size_t position, int rank, executor::TaskReport& report);
  [[nodiscard]] std::uint64_t result_bytes() const { return result_bytes_; }
  [[nodiscard]] std::vector<SharedBytes> take_results();
  void discard_results();

  // Goals that must be met first, and those that wait for this one.
  std::size_t awaited = 0;
  std::vector<Goal*> dependents;
  /// Those that are running for it.
  std::set<StageId> stages;

 private:
  Dataset* last_;
  Dataset* reader_ = nullptr;
  Dataset* surveyed_ = nullptr;
  std::vector<PartitionId> partitions_;
  std::vector<std::optional<SharedBytes>> results_;
  std::vector<bool> counted_;
  std::uint64_t result_bytes_ = 0;
  std::map<std::size_t, TaskHistory> histories_;
};

[[nodiscard]] std::vector<PartitionId> all_partitions(const Dataset& dataset);

}  // namespace sluice::scheduler
