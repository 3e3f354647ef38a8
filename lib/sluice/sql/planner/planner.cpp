// The nodes that need no choice of method.
#include "sluice/sql/planner/planner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>

#include "sluice/rdd/context.hpp"
#include "sluice/sql/functions/function.hpp"
#include "sluice/sql/operators/pruning.hpp"
#include "sluice/sql/plan/describe.hpp"
#include "sluice/sql/plan/transform.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

bool is_repeatable(const Node& node) {
  bool repeatable = true;
  for_each_expr(node, [&repeatable](const ExprPtr& expr) { repeatable &= is_deterministic(expr); });
  return repeatable;
}

op::Conditions conditions_for(Flow& flow, Exprs terms, Demand& demand) {
  op::Conditions conditions{std::move(terms)};
  for (const KeyFilter& filter : std::exchange(demand.filters, {}))
    conditions.key_tests.push_back({filter.column, flow.share(*filter.source), filter.key});
  return conditions;
}

std::string describe_key_tests(const op::Conditions& conditions, const Attributes& columns) {
  std::string text;
  for (const op::KeyTest& test : conditions.key_tests) {
    text += fmt::format("{}{} IN {}", text.empty() ? ", RuntimeFilters: [" : ", ",
                        describe(ascending({test.column}), columns, false),
                        describe(ascending({test.key}), test.source.columns, false));
  }
  return text.empty() ? text : text + "]";
}

/// The same rows under other names.
Shuffled renamed(Shuffled shuffled, const Attributes& columns) {
  shuffled.columns = columns;
  return shuffled;
}

}  // namespace

Attributes Demand::among(const Attributes& all) const {
  Attributes wanted;
  boost::unordered_flat_set<ColumnId> open(columns.begin(), columns.end());
  for (const Attribute& column : all)
    if (open.erase(column.id) > 0) wanted.push_back(column);
  return wanted;
}

std::vector<KeyFilter> Demand::pass_down(FunctionRef<std::optional<ColumnId>(ColumnId)> behind) {
  std::vector<KeyFilter> passed;
  std::erase_if(filters, [&](const KeyFilter& filter) {
    const std::optional<ColumnId> column = behind(filter.column);
    if (column) passed.push_back({*column, filter.source, filter.key});
    return column.has_value();
  });
  return passed;
}

Flow Planner::whole(const PlanPtr& plan, std::vector<KeyFilter> filters) {
  Flow flow = lower(plan, {ids_of(plan->output), std::move(filters)});
  stages_.select(flow, plan->output);
  return flow;
}

Flow Planner::lower(const PlanPtr& plan, Demand demand) {
  for (const KeyFilter& filter : demand.filters) demand.columns.push_back(filter.column);
  Flow flow = std::visit([&](const auto& node) { return lower(node, plan, demand); }, plan->node);
  filter(flow, {}, demand);
  return flow;
}

Flow Planner::input_of(const Plan& plan, const Demand& demand, std::vector<KeyFilter> filters) {
  Demand own{demand.columns, std::move(filters)};
  for_each_expr(plan.node, [&own](const ExprPtr& expr) { add_columns_of(expr, own.columns); });
  own.columns = ids_of(own.among(plan.inputs.front()->output));
  return lower(plan.inputs.front(), std::move(own));
}

void Planner::filter(Flow& flow, Exprs terms, Demand& demand) {
  if (terms.empty() && demand.filters.empty()) return;
  op::Conditions conditions = conditions_for(flow, std::move(terms), demand);
  std::string text =
      fmt::format("Filter [{}]{}", describe(conditions.terms), describe_key_tests(conditions, flow.columns()));
  stages_.append(flow, {op::Filter{std::move(conditions)}, demand.among(flow.columns())}, std::move(text));
}

SizeGuess Planner::guess(const PlanPtr& plan, std::span<const KeyFilter> filters) {
  double share = 1;
  for (const KeyFilter& filter : filters) {
    const double distinct =
        estimator_.distinct(plan, reference(plan->output[position_in(plan->output, filter.column)]));
    share = std::min(share, static_cast<double>(filter.source->totals.rows + 1) / std::max(distinct, 1.0));
  }
  return {estimator_.rows(plan) * share, estimator_.bytes(plan) * share};
}

Flow Planner::scan(const node::Scan& scan, Exprs terms, Demand& demand) {
  Demand read{demand.columns};
  for (const ExprPtr& term : terms) add_columns_of(term, read.columns);
  ScanRequest request{
      {}, read.among(scan.output), terms, stages_.options().environment, stages_.context().settings().partitions};
  for (const Attribute& column : request.attributes)
    request.fields.push_back(scan.fields[position_in(scan.output, column.id)]);
  const auto column_of = [&](std::size_t field) {
    const auto found = std::ranges::find(request.fields, field);
    const Field& described = scan.table->schema()[field];
    return found != request.fields.end() ? request.attributes[static_cast<std::size_t>(found - request.fields.begin())]
                                         : new_attribute(described.name, described.type);
  };
  ScanPlan planned = scan.table->plan_scan(request);
  std::string text = fmt::format("Scan {} [{}]{}{}", scan.table->name(), describe(request.attributes),
                                 planned.note.empty() ? "" : ", ", planned.note);
  if (planned.dataset) {
    Attributes all;
    for (std::size_t field = 0; field < scan.table->schema().size(); ++field) all.push_back(column_of(field));
    Flow flow = stages_.resume(planned.dataset, std::move(all), std::move(text), {});
    filter(flow, std::move(terms), demand);
    return flow;
  }

  const auto splits = static_cast<PartitionId>(planned.splits.size());
  Flow flow = stages_.start({.name = {},
                             .partitions = std::max(splits, 1U),
                             .recipe = {},
                             .slices = std::move(planned.splits),
                             .files = std::move(planned.files)},
                            {});
  op::Conditions conditions = conditions_for(flow, std::move(terms), demand);
  if (!conditions.terms.empty()) text += fmt::format(", PushedFilters: [{}]", describe(conditions.terms));
  text += describe_key_tests(conditions, request.attributes);
  Operator first{op::Values{}, demand.among(request.attributes)};
  if (splits > 0) first.step = op::Scan{planned.open, planned.arguments, request.attributes, std::move(conditions)};
  stages_.append(flow, std::move(first), std::move(text));
  for (const std::size_t field : planned.bucket_fields) flow.clustered.push_back(column_of(field).id);
  flow.bucketed = !flow.clustered.empty();
  return flow;
}

Flow Planner::lower(const node::Scan& node, const PlanPtr& /*plan*/, Demand& demand) { return scan(node, {}, demand); }

Flow Planner::lower(const node::Values& node, const PlanPtr& plan, Demand& /*demand*/) {
  Flow flow = stages_.start({.name = {}, .partitions = 1, .recipe = {}}, {});
  stages_.append(flow, {op::Values{node.rows}, plan->output},
                 fmt::format("LocalTableScan [{}]", describe(plan->output)));
  return flow;
}

Flow Planner::lower(const node::Project& node, const PlanPtr& plan, Demand& demand) {
  Demand own;
  if (is_repeatable(plan->node)) {
    own.filters = demand.pass_down([&](ColumnId id) -> std::optional<ColumnId> {
      const Expr* const column = column_behind(*node.columns[position_in(plan->output, id)].expr);
      return column != nullptr ? std::optional(column->id) : std::nullopt;
    });
  }
  std::vector<NamedExpr> columns;
  boost::unordered_flat_set<ColumnId> wanted(demand.columns.begin(), demand.columns.end());
  for (const NamedExpr& column : node.columns) {
    if (wanted.erase(column.attribute.id) == 0) continue;
    columns.push_back(column);
    if (column.expr->is_column())
      own.columns.push_back(column.expr->id);
    else
      add_columns_of(column.expr, own.columns);
  }
  Flow flow = lower(plan->inputs.front(), std::move(own));
  stages_.project(flow, columns);
  return flow;
}

Flow Planner::lower(const node::Filter& node, const PlanPtr& plan, Demand& demand) {
  if (const auto* scanned = plan->inputs.front()->as<node::Scan>())
    return scan(*scanned, conjuncts_of(node.condition), demand);
  Flow flow =
      input_of(*plan, demand, is_repeatable(plan->node) ? std::exchange(demand.filters, {}) : std::vector<KeyFilter>());
  filter(flow, conjuncts_of(node.condition), demand);
  return flow;
}

Flow Planner::lower(const node::Expand& node, const PlanPtr& plan, Demand& demand) {
  Flow flow = input_of(*plan, demand);
  stages_.append(flow, {op::Project{node.projections}, plan->output}, describe_node(*plan));
  flow.clustered.clear();
  return flow;
}

Flow Planner::lower(const node::Generate& node, const PlanPtr& plan, Demand& demand) {
  Flow flow = input_of(*plan, demand);
  stages_.append(flow, {node, demand.among(plan->output)}, describe_node(*plan));
  return flow;
}

Flow Planner::lower(const node::Sample& node, const PlanPtr& plan, Demand& demand) {
  Flow flow = input_of(*plan, demand);
  stages_.append(flow, {node, flow.columns()}, describe_node(*plan));
  return flow;
}

Flow Planner::lower(const node::Union& /*node*/, const PlanPtr& plan, Demand& demand) {
  std::vector<Flow> flows;
  flows.reserve(plan->inputs.size());
  for (const PlanPtr& input : plan->inputs) {
    const auto behind = [&](ColumnId id) { return input->output[position_in(plan->output, id)].id; };
    flows.push_back(whole(input, Demand(demand).pass_down(behind)));
  }
  demand.filters.clear();
  return stages_.concatenate(std::move(flows), plan->output, "Union");
}

Flow Planner::lower(const node::Reuse& node, const PlanPtr& plan, Demand& /*demand*/) {
  if (const auto found = reused_.find(node.id); found != reused_.end()) {
    Shuffled again = renamed(found->second, plan->output);
    again.shown =
        std::make_shared<const Shown>(Shown{fmt::format("ReusedExchange [{}]", describe(found->second.columns))});
    return stages_.read(again, Stages::Tasks::regardless);
  }
  const Shuffled kept = stages_.keep(whole(plan->inputs.front()), guess(plan->inputs.front()));
  reused_.emplace(node.id, kept);
  return stages_.read(renamed(kept, plan->output), Stages::Tasks::regardless);
}

Flow Planner::lower(const node::Recursion& node, const PlanPtr& plan, Demand& /*demand*/) {
  std::vector<Flow> levels;
  std::uint64_t rows = 0;
  for (;;) {
    const PlanPtr& input = plan->inputs[levels.empty() ? 0 : 1];
    const auto outside = reused_;  // what a level reuses may depend on the level before
    Shuffled level = stages_.keep(whole(input), guess(input));
    reused_ = outside;
    if (stages_.runs()) stages_.measure(level);
    rows += level.totals.rows;
    const bool is_last =
        stages_.runs() ? level.totals.rows == 0 || (node.limit && rows >= *node.limit) : levels.size() == 1;
    if (levels.size() >= node.most_levels && stages_.runs() && level.totals.rows > 0) {
      fail("RECURSION_LEVEL_LIMIT_EXCEEDED",
           fmt::format("the recursion has not ended after {} levels; raise its MAX RECURSION LEVEL", node.most_levels));
    }
    if (stages_.runs() && rows > stages_.options().most_recursion_rows) {
      fail("RECURSION_ROW_LIMIT_EXCEEDED",
           fmt::format("the recursion has made more than {} rows; raise spark.sql.cteRecursionRowLimit",
                       stages_.options().most_recursion_rows));
    }
    if (levels.size() > 1) level.shown = std::make_shared<const Shown>(Shown{fmt::format("Level {}", levels.size())});
    levels.push_back(stages_.read(level, Stages::Tasks::regardless));
    if (is_last) return stages_.concatenate(std::move(levels), plan->output, "UnionLoop");
    level.shown = std::make_shared<const Shown>(Shown{"UnionLoopRef"});
    last_levels_.insert_or_assign(node.id, std::move(level));
  }
}

Flow Planner::lower(const node::LastLevel& node, const PlanPtr& plan, Demand& /*demand*/) {
  return stages_.read(renamed(last_levels_.at(node.id), plan->output), Stages::Tasks::regardless);
}

Flow Planner::lower(const node::Custom& node, const PlanPtr& plan, Demand& /*demand*/) {
  std::vector<DatasetPtr> inputs;
  std::vector<ShownPtr> shown;
  for (const PlanPtr& input : plan->inputs) {
    Flow flow = whole(input);
    shown.push_back(flow.shown);
    inputs.push_back(stages_.close(std::move(flow)));
  }
  return stages_.resume(node.transform->apply(std::move(inputs), stages_.options().environment), plan->output,
                        describe_node(*plan), std::move(shown));
}

Flow Planner::lower(const node::Watermark& /*node*/, const PlanPtr& plan, Demand& demand) {
  return lower(plan->inputs.front(), {demand.columns, std::exchange(demand.filters, {})});
}

}  // namespace sluice::sql
