// A table with what ANALYZE found in place of its files' own estimates.
#pragma once
#include "sluice/sql/session/warehouse.hpp"

namespace sluice::sql {

class MeasuredTable final : public Table {
 public:
  MeasuredTable(TablePtr table, const TableAnalysis& analysis)
      : table_(std::move(table)), statistics_(table_->statistics()) {
    statistics_.rows = static_cast<double>(analysis.rows);
    const Schema& fields = table_->schema();
    statistics_.columns.resize(fields.size());
    for (std::size_t index = 0; index < fields.size(); ++index) {
      const auto found = analysis.columns.find(fields[index].name);
      if (found == analysis.columns.end()) continue;
      statistics_.columns[index].distinct = static_cast<double>(found->second.distinct);
      statistics_.columns[index].nulls = found->second.nulls;
    }
  }

  [[nodiscard]] std::string name() const override { return table_->name(); }
  [[nodiscard]] const Schema& schema() const override { return table_->schema(); }
  [[nodiscard]] const TableStatistics& statistics() const override { return statistics_; }
  [[nodiscard]] ScanPlan plan_scan(const ScanRequest& request) const override { return table_->plan_scan(request); }
  [[nodiscard]] const Table& measured() const { return *table_; }

 private:
  TablePtr table_;
  TableStatistics statistics_;
};

}  // namespace sluice::sql
