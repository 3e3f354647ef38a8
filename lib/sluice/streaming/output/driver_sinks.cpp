// The sinks that write no files.
#include <fmt/format.h>

#include <iostream>
#include <mutex>

#include "sluice/base/units.hpp"
#include "sluice/rdd/context.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/session/cached_table.hpp"
#include "sluice/sql/session/display.hpp"
#include "sluice/sql/sources/memory_tables.hpp"
#include "sluice/streaming/checkpoint/tally.hpp"
#include "sluice/streaming/output/sink.hpp"

namespace sluice::streaming {
namespace {

class ConsoleSink final : public Sink {
 public:
  explicit ConsoleSink(const sql::SourceOptions& options)
      : style_{static_cast<std::size_t>(std::max<std::int64_t>(options.integer("numRows", 20), 0)),
               options.flag("truncate", true) ? 20U : 0U} {}

  [[nodiscard]] std::string description() const override { return "ConsoleSink"; }

  [[nodiscard]] Receipt write(const Delivery& delivery) override {
    Tally all;
    sql::Query(delivery.context, delivery.rows, delivery.options, "console").run([&](const rdd::DatasetPtr& rows) {
      all = tally(rows, {.rows = style_.most_rows + 1});
    });
    const std::string rule(43, '-');
    std::cout << fmt::format("{0}\nBatch: {1}\n{0}\n{2}\n", rule, delivery.batch,
                             sql::draw_table(sql::schema_of(*delivery.rows), all.first_rows,
                                             delivery.options.environment, style_))
              << std::flush;
    return {all.rows};
  }

 private:
  sql::TableStyle style_;
};

class NoopSink final : public Sink {
 public:
  [[nodiscard]] std::string description() const override { return "NoopSink"; }

  [[nodiscard]] Receipt write(const Delivery& delivery) override {
    Receipt receipt;
    sql::Query(delivery.context, delivery.rows, delivery.options, "noop").run([&receipt](const rdd::DatasetPtr& rows) {
      receipt.rows = tally(rows, {.rows = 0}).rows;
    });
    return receipt;
  }
};

class FunctionSink final : public Sink {
 public:
  explicit FunctionSink(std::function<void(const Delivery&)> function) : function_(std::move(function)) {}

  [[nodiscard]] std::string description() const override { return "ForeachBatchSink"; }
  [[nodiscard]] bool needs_same_batches() const override { return true; }
  [[nodiscard]] Receipt write(const Delivery& delivery) override {
    function_(delivery);
    return {};
  }

 private:
  std::function<void(const Delivery&)> function_;
};

class GrowingTable final : public sql::Table {
 public:
  GrowingTable(std::string name, sql::Schema schema) : name_(std::move(name)), schema_(std::move(schema)) {}

  [[nodiscard]] std::string name() const override { return "memory " + name_; }
  [[nodiscard]] const sql::Schema& schema() const override { return schema_; }
  [[nodiscard]] const sql::TableStatistics& statistics() const override { return guess_; }
  [[nodiscard]] sql::ScanPlan plan_scan(const sql::ScanRequest& request) const override {
    std::unique_lock lock(mutex_);
    const sql::TablePtr now = sql::local_table(schema_, batches_);
    lock.unlock();
    return now->plan_scan(request);
  }

  void add(std::vector<sql::Batch> batches, bool replace) {
    const std::scoped_lock lock(mutex_);
    if (replace) batches_.clear();
    batches_.append_range(std::move(batches));
  }

 private:
  std::string name_;
  sql::Schema schema_;
  sql::TableStatistics guess_{sql::kBatchRows};
  mutable std::mutex mutex_;
  std::vector<sql::Batch> batches_;
};

class TableSink final : public Sink {
 public:
  TableSink(std::shared_ptr<GrowingTable> table, bool replaces) : table_(std::move(table)), replaces_(replaces) {}

  [[nodiscard]] std::string description() const override { return "MemorySink"; }

  [[nodiscard]] Receipt write(const Delivery& delivery) override {
    std::vector<sql::Batch> batches = sql::Query(delivery.context, delivery.rows, delivery.options, "memory").collect();
    std::uint64_t rows = 0;
    if (replaces_) bytes_ = 0;
    for (const sql::Batch& batch : batches) {
      rows += batch.rows;
      bytes_ += sql::bytes_of(batch);
    }
    if (const std::uint64_t limit = delivery.context.settings().max_result_size; bytes_ > limit) {
      throw UsageError(
          fmt::format("the memory sink would hold {} on the driver, over the limit of {}; write to files, "
                      "or raise max-result-size",
                      format_size(bytes_), format_size(limit)));
    }
    table_->add(std::move(batches), replaces_);
    return {rows};
  }

 private:
  std::shared_ptr<GrowingTable> table_;
  bool replaces_;
  std::uint64_t bytes_ = 0;
};

}  // namespace

std::unique_ptr<Sink> console_sink(const sql::SourceOptions& options) { return std::make_unique<ConsoleSink>(options); }
std::unique_ptr<Sink> noop_sink() { return std::make_unique<NoopSink>(); }

std::unique_ptr<Sink> function_sink(std::function<void(const Delivery&)> function) {
  return std::make_unique<FunctionSink>(std::move(function));
}

MemorySink memory_sink(std::string name, sql::Schema schema, OutputMode mode) {
  const auto table = std::make_shared<GrowingTable>(std::move(name), std::move(schema));
  return {std::make_unique<TableSink>(table, mode == OutputMode::complete), table};
}

}  // namespace sluice::streaming
