// Where a streaming query's rows go.
#pragma once
#include <functional>
#include <stop_token>

#include "sluice/sql/sources/formats.hpp"
#include "sluice/streaming/incremental.hpp"
#include "sluice/streaming/output/staged_files.hpp"

namespace sluice::streaming {

/// One batch's output.
struct Delivery {
  Context& context;
  const sql::PlanPtr& rows;
  const sql::QueryOptions& options;
  const std::string& query_id;
  std::int64_t batch;
  std::stop_token stop;
};

struct Receipt {
  std::optional<std::uint64_t> rows = {};
  /// They are published once the batch has committed.
  StagedFiles files = {};
};

class Sink {
 public:
  virtual ~Sink() = default;
  [[nodiscard]] virtual std::string description() const = 0;
  /// Whether a batch that was interrupted must come again with the same rows.
  [[nodiscard]] virtual bool needs_same_batches() const { return false; }
  /// Before the first batch, once what an earlier run committed is published.
  virtual void open(const std::string& /*query_id*/) {}
  [[nodiscard]] virtual Receipt write(const Delivery& delivery) = 0;
};

/// Throws SqlError if the format cannot hold the plan's columns.
[[nodiscard]] std::unique_ptr<Sink> file_sink(sql::WriteSpec spec, const sql::PlanPtr& plan,
                                              const sql::Environment& environment);
[[nodiscard]] std::unique_ptr<Sink> console_sink(const sql::SourceOptions& options);
[[nodiscard]] std::unique_ptr<Sink> noop_sink();
[[nodiscard]] std::unique_ptr<Sink> function_sink(std::function<void(const Delivery&)> function);

struct MemorySink {
  std::unique_ptr<Sink> sink;
  /// Any thread may scan it, and gets the rows of whole batches.
  sql::TablePtr table;
};

[[nodiscard]] MemorySink memory_sink(std::string name, sql::Schema schema, OutputMode mode);

}  // namespace sluice::streaming
