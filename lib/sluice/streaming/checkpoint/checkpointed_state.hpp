// A query's state: in the ranks' caches while it is used, and in its checkpoint between batches.
#pragma once
#include <set>

#include "sluice/scheduler/lineage.hpp"
#include "sluice/streaming/checkpoint/checkpoint_folder.hpp"

namespace sluice::streaming {

/// What is stored does not depend on the ranks, so any number of them can take it over, also from one that is lost.
class CheckpointedState final : public StateStore {
 public:
  /// The arguments but the last outlive it. Removes the files that an interrupted batch left.
  CheckpointedState(Context& context, const sql::QueryOptions& options, CheckpointFolder& folder,
                    StoredStates committed);

  [[nodiscard]] Saved get(const std::string& name, const sql::Schema& schema) override;
  Saved put(const std::string& name, const sql::PlanPtr& plan) override;
  void remove(const std::string& name) override { tables_.erase(name); }

  /// Writes the tables that have changed. The result is for the commit.
  [[nodiscard]] StoredStates save();
  /// Once that is stored: removes the files that only the commit before needed.
  void remove_old_files();

 private:
  struct Table {
    StoredState stored;
    scheduler::DatasetPtr dataset = {};  ///< of a large one that has been made or read
  };

  void write(const std::string& name, Table& table);
  [[nodiscard]] scheduler::DatasetSpec reader_of(const std::string& name, const StoredState& stored, bool packed) const;

  Context& context_;
  const sql::QueryOptions& options_;
  CheckpointFolder& folder_;
  std::map<std::string, Table> tables_;
  std::set<std::string> folders_;  // that exist
};

}  // namespace sluice::streaming
