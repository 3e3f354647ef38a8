// DataFrames to and from Arrow's tables.
#include <arrow/record_batch.h>
#include <arrow/table.h>

#include "sluice/sql/api/session.hpp"
#include "sluice/sql/columns/arrow.hpp"
#include "sluice/sql/session/session_state.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

void check(const arrow::Status& status) {
  if (!status.ok()) throw UsageError("the Arrow table is not valid: " + status.message());
}

}  // namespace

std::shared_ptr<arrow::Table> DataFrame::to_arrow() const {
  const auto fields = sql::to_arrow(schema(), session()->config.environment().time_zone);
  arrow::RecordBatchVector batches;
  for (const Batch& batch : collect_batches()) batches.push_back(sql::to_arrow(batch, fields));
  auto table = arrow::Table::FromRecordBatches(fields, batches);
  check(table.status());
  return table.MoveValueUnsafe();
}

DataFrame Session::create_data_frame(const arrow::Table& table) const {
  check(table.ValidateFull());
  arrow::TableBatchReader reader(table);
  reader.set_chunksize(kBatchRows);
  std::vector<Batch> batches;
  for (const auto& batch : reader) {
    check(batch.status());
    batches.push_back(from_arrow(**batch));
  }
  return create_data_frame(from_arrow(*table.schema()), std::move(batches));
}

}  // namespace sluice::sql
