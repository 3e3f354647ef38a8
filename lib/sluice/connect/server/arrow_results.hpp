// A query's rows as the responses that carry them.
#pragma once
#include "sluice/connect/server/operation.hpp"
#include "sluice/sql/api/dataframe.hpp"
#include "sluice/sql/columns/vector.hpp"

namespace arrow {
class Schema;
}

namespace sluice::connect {

/// Each response is an Arrow stream of one batch. The client answers each with a call, so they are few and large.
class ArrowResults {
 public:
  /// `request` is the ExecutePlanRequest.
  ArrowResults(Operation& operation, Message request, const sql::DataFrame& frame, const std::string& time_zone);

  void add(const sql::Batch& batch);
  /// The last response, which is for the caller to add to and send. There is a batch even if there are no rows.
  [[nodiscard]] OwnedMessage finish();

 private:
  /// Moves the waiting rows into `response_`.
  void flush();
  void start_response();

  Operation& operation_;
  std::shared_ptr<arrow::Schema> schema_;
  std::size_t chunk_bytes_ = SIZE_MAX;
  OwnedMessage response_{"ExecutePlanResponse"};
  std::vector<sql::Batch> waiting_;
  std::size_t waiting_bytes_ = 0;
  std::int64_t rows_sent_ = 0;
};

}  // namespace sluice::connect
