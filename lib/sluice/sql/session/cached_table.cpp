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

}  // namespace

CachedTable::CachedTable(Context& context, std::string name, PlanPtr plan, QueryOptions options, Storage level)
    : context_(context),
      name_(std::move(name)),
      plan_(std::move(plan)),
      options_(std::move(options)),
      level_(keeps_objects(level) ? Storage::memory_and_disk : level),
      schema_(schema_of(*plan_)),
      statistics_{Estimator().rows(optimize(plan_, options_.environment, options_.optimize))} {}

const rdd::DatasetPtr& CachedTable::dataset() const {
  if (dataset_) return dataset_;
  dataset_ = Query(context_, plan_, options_, name()).dataset();
  if (level_ != Storage::none) rdd::persist(dataset_, level_, persist_kernel());
  return dataset_;
}

ScanPlan CachedTable::plan_scan(const ScanRequest& /*request*/) const { return {.dataset = dataset()}; }

void CachedTable::fill() { statistics_.rows = count_rows(dataset()); }

TablePtr CachedTable::detached() const { return dataset_table(name(), schema_, dataset(), statistics_.rows); }

void CachedTable::release() {
  if (dataset_) rdd::persist(dataset_, Storage::none, serial::kNoFunction);
  dataset_.reset();
  level_ = Storage::none;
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
