#include "sluice/sql/session/cached_table.hpp"

#include "sluice/rdd/ops/checkpoint.hpp"
#include "sluice/rdd/ops/persist.hpp"
#include "sluice/sql/columns/codec.hpp"
#include "sluice/sql/optimizer/estimator.hpp"
#include "sluice/sql/optimizer/optimizer.hpp"
#include "sluice/sql/sources/memory_tables.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

serial::FunctionId persist_kernel() { return rdd::recipe<rdd::Persisted<Batch>>().function; }

struct CountRows {
  using Row = SharedBytes;

  void operator()(rdd::Call& call, rdd::Sink<SharedBytes> sink) const {
    std::uint64_t rows = 0;
    rdd::read<Batch>(call, [&rows](std::span<const Batch> batches) {
      for (const Batch& batch : batches) rows += batch.rows;
    });
    sink.one(serial::to_bytes(rows));
  }
};

double count_rows(const rdd::DatasetPtr& dataset) {
  std::uint64_t rows = 0;
  try {
    for (const SharedBytes& count :
         rdd::run_action(rdd::derive(dataset, "cache", rdd::recipe<CountRows>(), {.internal = true})))
      rows += serial::from_bytes<std::uint64_t>(count);
  } catch (const JobError& error) {
    if (const auto cause = SqlError::parse(error.message())) throw SqlError(*cause);
    throw;
  }
  return static_cast<double>(rows);
}

class LocalCheckpoint final : public Table {
 public:
  explicit LocalCheckpoint(std::unique_ptr<CachedTable> rows)
      : schema_(rows->schema()), statistics_(rows->statistics()), pending_(std::move(rows)) {}
  LocalCheckpoint(const LocalCheckpoint&) = delete;
  LocalCheckpoint& operator=(const LocalCheckpoint&) = delete;
  /// Datasets that were made of it still have its lineage, and would keep the blocks.
  ~LocalCheckpoint() override {
    try {
      if (dataset_) rdd::persist(dataset_, Storage::none, serial::kNoFunction);
    } catch (const std::exception&) {
      // The context has ended, and the blocks with it.
    }
  }

  [[nodiscard]] std::string name() const override { return "local checkpoint"; }
  [[nodiscard]] const Schema& schema() const override { return schema_; }
  [[nodiscard]] const TableStatistics& statistics() const override { return statistics_; }
  [[nodiscard]] ScanPlan plan_scan(const ScanRequest& /*request*/) const override { return {.dataset = settled()}; }

  [[nodiscard]] rdd::DatasetPtr settled() const {
    const std::scoped_lock lock(mutex_);
    if (!pending_) return dataset_;
    if (!pending_->is_filled()) pending_->fill();
    return dataset_ = std::exchange(pending_, nullptr)->dataset();
  }

 private:
  Schema schema_;
  TableStatistics statistics_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<CachedTable> pending_;
  mutable rdd::DatasetPtr dataset_;
};

}  // namespace

CachedTable::CachedTable(Context& context, std::string name, PlanPtr plan, QueryOptions options, Storage level)
    : context_(context),
      name_(std::move(name)),
      plan_(std::move(plan)),
      options_(std::move(options)),
      schema_(schema_of(*plan_)),
      estimated_{Estimator().rows(optimize(plan_, options_.environment, options_.optimize))},
      level_(keeps_objects(level) ? Storage::memory_and_disk : level) {}

rdd::DatasetPtr CachedTable::dataset() const {
  const std::scoped_lock turn(computing_);
  if (const std::scoped_lock lock(mutex_); dataset_) return dataset_;
  rdd::DatasetPtr rows = Query(context_, plan_, options_, name()).dataset();
  const std::scoped_lock lock(mutex_);
  if (level_ != Storage::none) rdd::persist(rows, level_, persist_kernel());
  return dataset_ = std::move(rows);
}

ScanPlan CachedTable::plan_scan(const ScanRequest& /*request*/) const { return {.dataset = dataset()}; }

void CachedTable::fill() {
  const double rows = count_rows(dataset());
  const std::scoped_lock lock(mutex_);
  if (filled_) return;
  measured_.rows = rows;
  filled_ = true;
}

TablePtr CachedTable::detached() const { return dataset_table(name(), schema_, dataset(), statistics().rows); }

void CachedTable::release() {
  const std::scoped_lock lock(mutex_);
  if (dataset_) rdd::persist(dataset_, Storage::none, serial::kNoFunction);
  dataset_.reset();
  level_ = Storage::none;
}

TablePtr local_checkpoint_table(std::unique_ptr<CachedTable> rows, bool lazy) {
  if (!lazy) rows->fill();
  const auto table = std::make_shared<LocalCheckpoint>(std::move(rows));
  if (!lazy) (void)table->settled();
  return table;
}

TablePtr checkpoint_table(Query& query, const std::string& name, Schema schema) {
  rdd::DatasetPtr saved;
  query.run([&](const rdd::DatasetPtr& dataset) {
    saved = rdd::checkpoint(dataset, name, rdd::CheckpointRows::of<Batch>(), persist_kernel());
  });
  return dataset_table("checkpoint " + name, std::move(schema), saved, count_rows(saved));
}

Schema schema_of(const Plan& plan) {
  Schema schema;
  schema.reserve(plan.output.size());
  for (const Attribute& column : plan.output) schema.push_back({column.name, column.type, column.nullable});
  return schema;
}

}  // namespace sluice::sql
