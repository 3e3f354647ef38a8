// A query's rows, kept in the ranks' caches or in a checkpoint.
#pragma once
#include <atomic>
#include <mutex>

#include "sluice/sql/planner/query.hpp"
#include "sluice/sql/sources/table.hpp"
#include "sluice/storage/level.hpp"

namespace sluice::sql {

/// The query runs when the table is first scanned. Its batches are always kept encoded, so that the budget counts them.
/// Any thread may use it.
class CachedTable final : public Table {
 public:
  CachedTable(Context& context, std::string name, PlanPtr plan, QueryOptions options, Storage level);

  [[nodiscard]] std::string name() const override { return "cached " + name_; }
  [[nodiscard]] const Schema& schema() const override { return schema_; }
  [[nodiscard]] const TableStatistics& statistics() const override { return filled_ ? measured_ : estimated_; }
  [[nodiscard]] ScanPlan plan_scan(const ScanRequest& request) const override;

  [[nodiscard]] const PlanPtr& plan() const { return plan_; }
  /// Runs the query now, and learns how many rows it has.
  void fill();
  [[nodiscard]] bool is_filled() const { return filled_; }
  /// Its rows are Batches.
  [[nodiscard]] std::shared_ptr<scheduler::Dataset> dataset() const;
  /// The same blocks, without the plan that made them.
  [[nodiscard]] TablePtr detached() const;
  /// Frees the blocks. Plans that still scan the table compute its rows again.
  void release();

 private:
  Context& context_;
  std::string name_;
  PlanPtr plan_;
  QueryOptions options_;
  Schema schema_;
  TableStatistics estimated_;
  TableStatistics measured_;
  std::atomic<bool> filled_ = false;
  mutable std::mutex computing_;  // held while the query runs, which release() must not wait for
  mutable std::mutex mutex_;      // for the two below
  Storage level_;
  mutable std::shared_ptr<scheduler::Dataset> dataset_;
};

/// A cache that forgets its plan once it is filled, and frees its blocks when no plan scans it any more. If it is
/// `lazy`, the first scan fills it.
[[nodiscard]] TablePtr local_checkpoint_table(std::unique_ptr<CachedTable> rows, bool lazy);

/// Runs the query and saves its rows under `name`, as Rdd::checkpoint does.
[[nodiscard]] TablePtr checkpoint_table(Query& query, const std::string& name, Schema schema);

[[nodiscard]] Schema schema_of(const Plan& plan);

}  // namespace sluice::sql
