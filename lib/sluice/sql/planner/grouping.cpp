// The nodes that bring rows together by key.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "sluice/rdd/ops/regroup.hpp"
#include "sluice/sql/functions/aggregator.hpp"
#include "sluice/sql/functions/function.hpp"
#include "sluice/sql/operators/pruning.hpp"
#include "sluice/sql/plan/describe.hpp"
#include "sluice/sql/planner/planner.hpp"

namespace sluice::sql {
namespace {

std::string describe_aggregate(const node::Aggregate& node, std::string_view prefix) {
  std::vector<std::string> functions;
  functions.reserve(node.aggregations.size());
  for (const Aggregation& aggregation : node.aggregations)
    functions.push_back(std::string(prefix) + describe(aggregation));
  return fmt::format("HashAggregate(keys=[{}], functions=[{}])", describe(node.keys), fmt::join(functions, ", "));
}

}  // namespace

Flow Planner::cluster(Flow flow, const ColumnIds& keys, SizeGuess size) {
  if (flow.is_clustered_by(keys)) return flow;
  const std::uint32_t partitions = keys.empty() ? 1 : stages_.partitions_for(size.bytes);
  return stages_.read(stages_.shuffle(std::move(flow), {op::Exchange::Kind::hash, partitions, ascending(keys)}, size));
}

Flow Planner::lower(const node::Aggregate& node, const PlanPtr& plan, Demand& demand) {
  // A scan may drop only some of an unwanted key's rows. So the filters stay here too, and drop what is left of its
  // group before an expression can fail on that.
  std::vector<KeyFilter> filters = Demand(demand).pass_down([&](ColumnId id) -> std::optional<ColumnId> {
    const std::size_t position = position_in(plan->output, id);
    const Expr* const column = position < node.keys.size() ? column_behind(*node.keys[position].expr) : nullptr;
    return column != nullptr ? std::optional(column->id) : std::nullopt;
  });
  const double input_rows = guess(plan->inputs.front(), filters).rows;
  Flow flow = input_of(*plan, {}, std::move(filters));
  Exprs key_exprs(node.keys.size());
  std::ranges::transform(node.keys, key_exprs.begin(), &NamedExpr::expr);
  const ColumnIds keys = stages_.as_columns(flow, key_exprs);
  Attributes states(plan->output.begin(), plan->output.begin() + std::ssize(keys));
  const ColumnIds made_keys = ids_of(states);

  if (flow.is_clustered_by(keys)) {
    stages_.append(flow, {op::Aggregate{keys, node.aggregations}, plan->output}, describe_aggregate(node, ""));
    for (ColumnId& id : flow.clustered)
      if (const auto key = std::ranges::find(keys, id); key != keys.end())
        id = made_keys[static_cast<std::size_t>(key - keys.begin())];
    return flow;
  }
  for (const Aggregation& each : node.aggregations)
    for (const Type& type :
         function_of(*each.call).aggregator(*each.call, stages_.options().environment)->state_types())
      states.push_back(new_attribute(each.call->name, type));
  stages_.append(flow, {op::Aggregate{keys, node.aggregations, false, true}, states},
                 describe_aggregate(node, "partial_"));
  flow.clustered.clear();
  // Each task may have each group.
  const SizeGuess groups = guess(plan);
  const double rows = std::min(input_rows, groups.rows * flow.spec.partitions);
  flow = cluster(std::move(flow), made_keys, {rows, groups.bytes * rows / std::max(groups.rows, 1.0)});
  stages_.append(flow, {op::Aggregate{made_keys, node.aggregations, true, false}, plan->output},
                 describe_aggregate(node, ""));
  return flow;
}

Flow Planner::lower(const node::Window& node, const PlanPtr& plan, Demand& demand) {
  // The filters stay here too, as they do at an aggregation.
  Flow flow = input_of(*plan, demand, Demand(demand).pass_down([&node](ColumnId id) {
    const auto is_key = [id](const ExprPtr& key) { return key->is_column() && key->id == id; };
    return std::ranges::any_of(node.partition, is_key) ? std::optional(id) : std::nullopt;
  }));
  const ColumnIds partition = stages_.as_columns(flow, node.partition);
  const SortColumns order = stages_.as_columns(flow, node.order);
  flow = cluster(std::move(flow), partition, guess(plan->inputs.front()));

  SortColumns keys = ascending(partition);
  keys.insert(keys.end(), order.begin(), order.end());
  Attributes columns = flow.columns();
  if (!keys.empty()) stages_.append(flow, {op::Sort{keys}, columns}, fmt::format("Sort [{}]", describe(keys, columns)));
  node::Window window = node;
  const auto column = [&columns](ColumnId id) { return reference(columns[position_in(columns, id)]); };
  std::ranges::transform(partition, window.partition.begin(), column);
  for (std::size_t key = 0; key < order.size(); ++key) window.order[key].expr = column(order[key].id);
  for (const WindowCall& call : node.calls) columns.push_back(call.attribute);
  stages_.append(flow, {std::move(window), std::move(columns)}, describe_node(*plan));
  return flow;
}

Flow Planner::lower(const node::Repartition& node, const PlanPtr& plan, Demand& demand) {
  using Kind = node::Repartition::Kind;
  Flow flow = input_of(*plan, demand);
  if (node.kind == Kind::coalesce) {
    const Attributes columns = flow.columns();
    const ShownPtr shown = flow.shown;
    return stages_.resume(rdd::coalesce(stages_.close(std::move(flow)), Partitions{node.partitions.value_or(1)}),
                          columns, describe_node(*plan), {shown});
  }
  const SortColumns keys = stages_.as_columns(flow, node.keys);
  const SizeGuess size = guess(plan);
  const std::uint32_t partitions = node.partitions.value_or(stages_.partitions_for(size.bytes));
  const op::Exchange exchange{keys.empty() ? op::Exchange::Kind::even : op::Exchange::Kind::hash, partitions, keys};
  const Shuffled shuffled = node.kind == Kind::range ? by_range(stages_.keep(std::move(flow), size), keys, partitions)
                                                     : stages_.shuffle(std::move(flow), exchange, size);
  flow = stages_.read(shuffled, node.partitions ? Stages::Tasks::each_partition : Stages::Tasks::by_size);
  flow.bucketed = node.kind == Kind::hash && node.partitions;
  return flow;
}

}  // namespace sluice::sql
