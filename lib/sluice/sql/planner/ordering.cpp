// Sorts and limits.
#include <fmt/format.h>

#include <algorithm>

#include "sluice/rdd/context.hpp"
#include "sluice/rdd/ops/collect.hpp"
#include "sluice/scheduler/driver.hpp"
#include "sluice/sql/columns/codec.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/operators/row_order.hpp"
#include "sluice/sql/planner/collect.hpp"
#include "sluice/sql/planner/planner.hpp"
#include "sluice/sql/sources/memory_tables.hpp"

namespace sluice::sql {
namespace {

/// A limit of up to that many rows is taken in one place.
constexpr std::uint64_t kFewRows = 65536;
/// That is the driver, if they should take no more than this share of its budget.
constexpr double kDriverShare = 1.0 / 32;
constexpr std::uint64_t kSamplesPerPartition = 64;

/// The samples are keys and then their weight.
SharedBytes choose_splitters(const std::vector<Batch>& samples, const RowOrder& order, std::uint32_t partitions) {
  if (samples.empty()) return serial::to_bytes(Batch());
  Batch keys = concatenate(samples);
  const VectorPtr weights = keys.columns.back();
  keys.columns.pop_back();
  const auto weight = [&weights](std::size_t row) {
    return static_cast<std::uint64_t>(weights->at<std::int64_t>(row));
  };
  std::uint64_t total = 0;
  for (std::size_t row = 0; row < keys.rows; ++row) total += weight(row);
  std::vector<std::uint32_t> chosen;
  std::uint64_t passed = 0;
  for (const std::uint32_t row : order.sort(keys)) {
    passed += weight(row);
    while (chosen.size() + 1 < partitions && UInt128{passed} * partitions >= UInt128{total} * (chosen.size() + 1))
      chosen.push_back(row);
  }
  return serial::to_bytes(take(keys, chosen));
}

std::string describe(const op::Limit& limit, std::string_view scope) {
  return fmt::format("{}Limit {}{}", scope, limit.count ? fmt::to_string(*limit.count) : "all",
                     limit.offset > 0 ? fmt::format(", offset {}", limit.offset) : "");
}

}  // namespace

// The rows are stored first, so that sampling them does not compute them twice.
Shuffled Planner::by_range(const Shuffled& kept, const SortColumns& keys, std::uint32_t partitions) {
  Flow sample = stages_.read(kept, Stages::Tasks::regardless);
  Attributes sampled;
  for (const SortColumn& key : keys) sampled.push_back(kept.columns[position_in(kept.columns, key.id)]);
  stages_.select(sample, sampled);
  sampled.push_back(new_attribute("weight", TypeId::int64, false));
  stages_.append(sample,
                 {op::Thin{kSamplesPerPartition * partitions / sample.spec.partitions + kSamplesPerPartition}, sampled},
                 "Sample");

  Flow flow = stages_.read(kept, Stages::Tasks::regardless);
  flow.spec = rdd::with_survey(
      std::move(flow.spec), collector(stages_.close(std::move(sample)), "splitters"),
      [order = RowOrder(kept.columns, keys).of_keys(), partitions](const std::vector<SharedBytes>& results) {
        return choose_splitters(unpack_batches(results), order, partitions);
      });
  return stages_.shuffle(std::move(flow), {op::Exchange::Kind::range, partitions, keys},
                         {static_cast<double>(kept.totals.rows), static_cast<double>(kept.totals.bytes)});
}

Flow Planner::lower(const node::Sort& node, const PlanPtr& plan, Demand& demand) {
  Flow flow = input_of(*plan, demand);
  const SortColumns keys = stages_.as_columns(flow, node.keys);
  const Attributes columns = flow.columns();
  const auto sort = [&] {
    const std::string name = node.limit ? fmt::format("TakeOrdered(limit={})", *node.limit) : "Sort";
    stages_.append(flow, {op::Sort{keys, node.limit}, columns}, fmt::format("{} [{}]", name, describe(keys, columns)));
  };
  if (node.global && flow.spec.partitions > 1) {
    if (node.limit) sort();
    const Shuffled kept = stages_.keep(std::move(flow), guess(plan));
    if (kept.totals.bytes <= 2 * kTaskBytes || (node.limit && *node.limit <= kFewRows))
      flow = stages_.read(kept, Stages::Tasks::one);
    else
      flow = stages_.read(by_range(kept, keys, stages_.partitions_for(static_cast<double>(kept.totals.bytes))));
  }
  sort();
  return node.limit && flow.spec.partitions > 1 ? limit(std::move(flow), {node.limit}, guess(plan)) : std::move(flow);
}

Flow Planner::limit(Flow flow, op::Limit limit, SizeGuess size) {
  const Attributes columns = flow.columns();
  const std::uint64_t wanted = limit.count ? *limit.count + limit.offset : UINT64_MAX;
  if (flow.spec.partitions > 1 && limit.count)
    stages_.append(flow, {op::Limit{wanted}, columns}, describe({wanted}, "Local"));
  const bool fits_driver = size.bytes / std::max(size.rows, 1.0) * static_cast<double>(wanted) <=
                           kDriverShare * static_cast<double>(stages_.context().driver()->options().least_memory);
  if (flow.spec.partitions > 1 && wanted <= kFewRows && fits_driver && stages_.adapts()) {
    // The first partitions may have enough, and then the others are never computed.
    const ShownPtr shown = flow.shown;
    const DatasetPtr rows = stages_.close(std::move(flow));
    stages_.check_cancelled();
    std::vector<Batch> first = unpack_batches(
        rdd::scan_for_rows(rows, wanted, [&rows](std::uint64_t most) { return collector(rows, "limit", most); }));
    std::uint64_t left = wanted;
    for (Batch& batch : first) {
      batch = slice(batch, 0, std::min<std::uint64_t>(left, batch.rows));
      left -= batch.rows;
    }
    node::Scan local{nullptr, {}, columns};
    Schema schema;
    for (const Attribute& column : columns) {
      local.fields.push_back(schema.size());
      schema.push_back({column.name, column.type});
    }
    local.table = local_table(std::move(schema), std::move(first));
    Demand all{ids_of(columns)};
    flow = scan(local, {}, all);
    flow.shown = std::make_shared<const Shown>(Shown{"CollectLimit", 0, flow.shown->gauge, {shown}});
  }
  if (flow.spec.partitions > 1) flow = stages_.read(stages_.keep(std::move(flow), size), Stages::Tasks::one);
  stages_.append(flow, {limit, flow.columns()}, describe(limit, "Global"));
  return flow;
}

Flow Planner::lower(const node::Limit& node, const PlanPtr& plan, Demand& demand) {
  Flow flow = input_of(*plan, demand);
  const op::Limit rule{node.count, node.offset};
  if (!node.per_partition) return limit(std::move(flow), rule, guess(plan));
  stages_.append(flow, {rule, flow.columns()}, describe(rule, "Local"));
  return flow;
}

}  // namespace sluice::sql
