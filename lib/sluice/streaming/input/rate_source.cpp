// Streams that count upward, by the clock or by the batch.
#include <fmt/format.h>

#include <algorithm>

#include "sluice/serial/codec.hpp"
#include "sluice/sql/sources/memory_tables.hpp"
#include "sluice/sql/types/error.hpp"
#include "sluice/streaming/input/durations.hpp"
#include "sluice/streaming/input/source.hpp"

namespace sluice::streaming {
namespace {

constexpr std::int64_t kMicrosPerSecond = 1'000'000;

const sql::Schema& rate_schema() {
  static const sql::Schema schema{{"timestamp", sql::TypeId::timestamp}, {"value", sql::TypeId::int64}};
  return schema;
}

/// The values from `first` on, whose times are `start` and then `rate` to the second, or with no rate all the same.
struct Ticks {
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::int64_t start = 0;
  std::int64_t rate = 0;
  /// The part of them that a task makes.
  std::int64_t from = 0;
  std::int64_t to = 0;

  [[nodiscard]] std::int64_t time_of(std::int64_t index) const {
    return rate == 0 ? start : start + (index * 1000 + rate / 2) / rate * 1000;
  }
};

std::unique_ptr<sql::Reader> open_ticks(const sql::ReaderContext& context) {
  return sql::batch_reader([ticks = serial::from_bytes<Ticks>(context.split),
                            fields = serial::from_bytes<std::vector<std::size_t>>(context.arguments)]() mutable {
    if (ticks.from == ticks.to) return std::optional<sql::Batch>();
    sql::Batch batch{{}, std::min(static_cast<std::size_t>(ticks.to - ticks.from), sql::kBatchRows)};
    for (const std::size_t field : fields) {
      const sql::NewVector column = sql::make_vector(rate_schema()[field].type, batch.rows);
      std::int64_t index = ticks.from;
      for (std::int64_t& value : std::span(column->values<std::int64_t>(), batch.rows))
        value = field == 0 ? ticks.time_of(index++) : ticks.first + index++;
      batch.columns.push_back(column);
    }
    ticks.from += static_cast<std::int64_t>(batch.rows);
    return std::optional(std::move(batch));
  });
}

class TicksTable final : public sql::Table {
 public:
  TicksTable(Ticks ticks, std::int64_t partitions)
      : ticks_(ticks), partitions_(partitions), statistics_{static_cast<double>(ticks.count)} {}

  [[nodiscard]] std::string name() const override { return "rate"; }
  [[nodiscard]] const sql::Schema& schema() const override { return rate_schema(); }
  [[nodiscard]] const sql::TableStatistics& statistics() const override { return statistics_; }

  [[nodiscard]] sql::ScanPlan plan_scan(const sql::ScanRequest& request) const override {
    constexpr auto kLeastRows = static_cast<std::int64_t>(16 * sql::kBatchRows);
    const std::int64_t splits =
        partitions_ > 0 ? partitions_ : std::clamp<std::int64_t>(ticks_.count / kLeastRows, 1, request.usual_splits);
    sql::ScanPlan plan{serial::function_id<&open_ticks>(), serial::to_bytes(request.fields)};
    Ticks part = ticks_;
    for (std::int64_t split = 1; split <= splits; ++split) {
      part.from = std::exchange(part.to, static_cast<std::int64_t>(sql::Int128{ticks_.count} * split / splits));
      plan.splits.push_back(serial::to_bytes(part));
    }
    return plan;
  }

 private:
  Ticks ticks_;
  std::int64_t partitions_;
  sql::TableStatistics statistics_;
};

struct RateOptions {
  bool by_clock;
  std::int64_t rows;  ///< a second, or a batch
  std::int64_t partitions;
  std::int64_t start = 0;
  std::int64_t advance = kMicrosPerSecond;
};

class RateSource final : public Source {
 public:
  explicit RateSource(RateOptions options)
      : options_(options), at_{0, options.by_clock ? microseconds_now() / 1000 * 1000 : options.start} {}

  [[nodiscard]] SharedBytes position() const override { return serial::to_bytes(at_); }
  void restore(const SharedBytes& position) override { at_ = serial::from_bytes<Place>(position); }
  [[nodiscard]] std::string offset() const override {
    return fmt::format(R"({{"offset":{},"timestamp":{}}})", at_.value, at_.time / 1000);
  }

  [[nodiscard]] std::optional<SharedBytes> offer(Demand /*demand*/) override {
    if (!options_.by_clock) {
      if (end_ && at_.value >= *end_) return std::nullopt;
      return serial::to_bytes(Ticks{at_.value, options_.rows, at_.time, 0});
    }
    const std::int64_t seconds = (end_.value_or(microseconds_now()) - at_.time) / kMicrosPerSecond;
    if (seconds <= 0) return std::nullopt;
    return serial::to_bytes(Ticks{at_.value, seconds * options_.rows, at_.time, options_.rows});
  }

  [[nodiscard]] sql::TablePtr take(const SharedBytes& offered, const sql::Environment& /*environment*/) override {
    const auto ticks = serial::from_bytes<Ticks>(offered);
    at_ = {ticks.first + ticks.count, options_.by_clock ? ticks.time_of(ticks.count) : ticks.start + options_.advance};
    return std::make_shared<TicksTable>(ticks, options_.partitions);
  }

  void freeze() override { end_ = options_.by_clock ? microseconds_now() : at_.value + options_.rows; }

 private:
  struct Place {
    std::int64_t value;
    std::int64_t time;
  };

  RateOptions options_;
  Place at_;
  std::optional<std::int64_t> end_;  // a time if it goes by the clock, and otherwise a value
};

class RateTable final : public SourceTable {
 public:
  explicit RateTable(RateOptions options) : options_(options) {}

  [[nodiscard]] std::string name() const override { return options_.by_clock ? "rate" : "rate-micro-batch"; }
  [[nodiscard]] const sql::Schema& schema() const override { return rate_schema(); }
  [[nodiscard]] std::unique_ptr<Source> follow() const override { return std::make_unique<RateSource>(options_); }

 private:
  RateOptions options_;
};

std::int64_t bounded_option(const sql::SourceOptions& options, std::string_view name, std::int64_t otherwise,
                            std::int64_t least, std::int64_t most) {
  const std::int64_t value = options.integer(name, otherwise);
  if (options.find(name) && (value < least || value > most))
    sql::fail_option(name, options.text(name), fmt::format("a number from {} to {}", least, most));
  return value;
}

constexpr std::int64_t kMostRateRows = 1'000'000'000;

std::int64_t rate_partitions(const sql::SourceOptions& options) {
  return bounded_option(options, "numPartitions", 0, 1, 100'000);
}

}  // namespace

StreamTablePtr rate_stream(const sql::SourceOptions& options) {
  if (!options.text("rampUpTime", "0").starts_with('0')) sql::refuse("the option `rampUpTime`");
  return std::make_shared<RateTable>(
      RateOptions{true, bounded_option(options, "rowsPerSecond", 1, 1, kMostRateRows), rate_partitions(options)});
}

StreamTablePtr rate_micro_batch_stream(const sql::SourceOptions& options) {
  constexpr std::int64_t kLatestMillis = 253'402'300'799'000;
  constexpr std::int64_t kYearMillis = 31'622'400'000;
  if (!options.find("rowsPerBatch")) sql::fail_option("rowsPerBatch", "", "a number of rows");
  return std::make_shared<RateTable>(
      RateOptions{false, bounded_option(options, "rowsPerBatch", 0, 1, kMostRateRows), rate_partitions(options),
                  bounded_option(options, "startTimestamp", 0, 0, kLatestMillis) * 1000,
                  bounded_option(options, "advanceMillisPerBatch", 1000, 0, kYearMillis) * 1000});
}

}  // namespace sluice::streaming
