#include "sluice/sql/sources/memory_tables.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sluice/sql/columns/codec.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

/// Fewer rows are not worth a task of their own.
constexpr std::uint64_t kLeastSplitRows = 16 * kBatchRows;

class BatchReader final : public Reader {
 public:
  explicit BatchReader(std::function<std::optional<Batch>()> next) : next_(std::move(next)) {}

  std::size_t next() override {
    do batch_ = next_();
    while (batch_ && batch_->rows == 0);
    return batch_ ? batch_->rows : 0;
  }

  VectorPtr column(std::size_t position, Selection rows) override {
    const VectorPtr& whole = batch_->columns[position];
    return rows.size() == batch_->rows ? whole : take(whole, rows);
  }

 private:
  std::function<std::optional<Batch>()> next_;
  std::optional<Batch> batch_;
};

/// What the tables here have in common.
class KnownTable : public Table {
 public:
  KnownTable(std::string name, Schema schema, TableStatistics statistics)
      : name_(std::move(name)), schema_(std::move(schema)), statistics_(std::move(statistics)) {}

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] const Schema& schema() const override { return schema_; }
  [[nodiscard]] const TableStatistics& statistics() const override { return statistics_; }

 private:
  std::string name_;
  Schema schema_;
  TableStatistics statistics_;
};

/// The arithmetic wraps, as a step may be wider than what is left of the type.
struct Progression {
  std::uint64_t first;
  std::uint64_t step;
  std::uint64_t count;

  [[nodiscard]] std::int64_t at(std::uint64_t index) const { return static_cast<std::int64_t>(first + index * step); }

  [[nodiscard]] ColumnStatistics statistics() const {
    if (count == 0) return {};
    return {Value::of_integer(std::min(at(0), at(count - 1))), Value::of_integer(std::max(at(0), at(count - 1))),
            static_cast<double>(count), 0};
  }
};

std::unique_ptr<Reader> open_range(const ReaderContext& context) {
  auto left = serial::from_bytes<Progression>(context.split);
  const auto columns = serial::from_bytes<std::size_t>(context.arguments);
  if (!context.may_match(std::vector(columns, left.statistics()))) left.count = 0;
  return batch_reader([left, columns]() mutable -> std::optional<Batch> {
    const std::size_t rows = std::min<std::uint64_t>(left.count, kBatchRows);
    if (rows == 0) return std::nullopt;
    const NewVector ids = make_vector(TypeId::int64, columns == 0 ? 0 : rows);
    const Progression run = left;
    for (std::uint64_t next = run.first; std::uint64_t& id : std::span(ids->values<std::uint64_t>(), ids->size))
      id = std::exchange(next, next + run.step);
    left = {run.first + rows * run.step, run.step, run.count - rows};
    return Batch{std::vector<VectorPtr>(columns, ids), rows};
  });
}

class RangeTable final : public KnownTable {
 public:
  RangeTable(std::string name, Progression all, std::optional<std::uint32_t> partitions)
      : KnownTable(std::move(name), {{"id", TypeId::int64, false}},
                   {static_cast<double>(all.count), {all.statistics()}}),
        all_(all),
        partitions_(partitions) {}

  [[nodiscard]] ScanPlan plan_scan(const ScanRequest& request) const override {
    const std::uint64_t splits =
        partitions_ ? *partitions_ : std::clamp<std::uint64_t>(all_.count / kLeastSplitRows, 1, request.usual_splits);
    ScanPlan plan{serial::function_id<&open_range>(), serial::to_bytes(request.fields.size())};
    for (std::uint64_t split = 0; split < splits; ++split) {
      const std::uint64_t first = even_cut(all_.count, splits, split);
      plan.splits.push_back(serial::to_bytes(
          Progression{all_.first + first * all_.step, all_.step, even_cut(all_.count, splits, split + 1) - first}));
    }
    return plan;
  }

 private:
  Progression all_;
  std::optional<std::uint32_t> partitions_;
};

std::unique_ptr<Reader> open_local(const ReaderContext& context) {
  return batch_reader([reader = std::make_shared<serial::Reader>(context.split)] {
    return reader->done() ? std::nullopt : std::optional(serial::decode<Batch>(*reader));
  });
}

class LocalTable final : public KnownTable {
 public:
  LocalTable(Schema schema, std::vector<Batch> batches, double rows)
      : KnownTable("local rows", std::move(schema), {rows}), batches_(std::move(batches)) {}

  [[nodiscard]] ScanPlan plan_scan(const ScanRequest& request) const override {
    const auto split_rows =
        std::max(kLeastSplitRows, static_cast<std::uint64_t>(statistics().rows) / request.usual_splits);
    ScanPlan plan{serial::function_id<&open_local>()};
    serial::Writer writer;
    std::uint64_t written = 0;
    for (const Batch& batch : batches_) {
      Batch wanted{{}, batch.rows};
      for (const std::size_t field : request.fields) wanted.columns.push_back(batch.columns[field]);
      for (std::size_t first = 0; first < batch.rows; first += kBatchRows) {
        if (written >= split_rows) {
          plan.splits.push_back(writer.take());
          written = 0;
        }
        const std::size_t rows = std::min(kBatchRows, batch.rows - first);
        serial::encode(writer, slice(wanted, first, rows));
        written += rows;
      }
    }
    plan.splits.push_back(writer.take());
    return plan;
  }

 private:
  std::vector<Batch> batches_;
};

class DatasetTable final : public KnownTable {
 public:
  DatasetTable(std::string name, Schema schema, std::shared_ptr<scheduler::Dataset> dataset, double rows)
      : KnownTable(std::move(name), std::move(schema), {rows}), dataset_(std::move(dataset)) {}

  [[nodiscard]] ScanPlan plan_scan(const ScanRequest& /*request*/) const override { return {.dataset = dataset_}; }

 private:
  std::shared_ptr<scheduler::Dataset> dataset_;
};

}  // namespace

std::unique_ptr<Reader> batch_reader(std::function<std::optional<Batch>()> next) {
  return std::make_unique<BatchReader>(std::move(next));
}

TablePtr range_table(std::int64_t start, std::int64_t end, std::int64_t step, std::optional<std::uint32_t> partitions) {
  if (step == 0) fail("FAILED_FUNCTION_CALL", "the step of a range cannot be 0");
  if (partitions == 0U) fail("FAILED_FUNCTION_CALL", "a range needs at least one partition");
  const Int128 count = std::max<Int128>(0, (Int128{end} - start + step - (step > 0 ? 1 : -1)) / step);
  return std::make_shared<RangeTable>(fmt::format("Range ({}, {}, step={})", start, end, step),
                                      Progression{static_cast<std::uint64_t>(start), static_cast<std::uint64_t>(step),
                                                  static_cast<std::uint64_t>(count)},
                                      partitions);
}

TablePtr local_table(Schema schema, std::vector<Batch> batches) {
  double rows = 0;
  for (const Batch& batch : batches) rows += static_cast<double>(batch.rows);
  return std::make_shared<LocalTable>(std::move(schema), std::move(batches), rows);
}

TablePtr dataset_table(std::string name, Schema schema, std::shared_ptr<scheduler::Dataset> dataset,
                       std::optional<double> rows) {
  constexpr double kUnknownRows = 1e7;
  return std::make_shared<DatasetTable>(std::move(name), std::move(schema), std::move(dataset),
                                        rows.value_or(kUnknownRows));
}

bool is_range(const Table& table) { return dynamic_cast<const RangeTable*>(&table) != nullptr; }
bool is_local(const Table& table) { return dynamic_cast<const LocalTable*>(&table) != nullptr; }

}  // namespace sluice::sql
