// A query's rows, kept in the ranks' caches or in a checkpoint.
#pragma once
#include "sluice/sql/planner/query.hpp"
#include "sluice/sql/sources/table.hpp"
#include "sluice/storage/level.hpp"

namespace sluice::sql {

/// The query runs when the table is first scanned. Its batches are always kept encoded, so that the budget counts them.
class CachedTable final : public Table {
 public:
  CachedTable(Context& context, std::string name, PlanPtr plan, QueryOptions options, Storage level);

  [[nodiscard]] std::string name() const override { return "cached " + name_; }
  [[nodiscard]] const Schema& schema() const override { return schema_; }
  [[nodiscard]] const TableStatistics& statistics() const override { return statistics_; }
  [[nodiscard]] ScanPlan plan_scan(const ScanRequest& request) const override;

  /// Runs the query now, and learns how many rows it has.
  void fill();
  /// The same blocks, without the plan that made them.
  [[nodiscard]] TablePtr detached() const;
  /// Frees the blocks. Plans that still scan the table compute its rows again.
  void release();

 private:
  [[nodiscard]] const std::shared_ptr<scheduler::Dataset>& dataset() const;

  Context& context_;
  std::string name_;
  PlanPtr plan_;
  QueryOptions options_;
  Storage level_;
  Schema schema_;
  TableStatistics statistics_;
  mutable std::shared_ptr<scheduler::Dataset> dataset_;
};

/// Runs the query and saves its rows under `name`, as Rdd::checkpoint does.
[[nodiscard]] TablePtr checkpoint_table(Query& query, const std::string& name, Schema schema);

[[nodiscard]] Schema schema_of(const Plan& plan);

}  // namespace sluice::sql
