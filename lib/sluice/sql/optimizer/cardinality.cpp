#include "sluice/sql/optimizer/cardinality.hpp"

#include <algorithm>
#include <cmath>

#include "sluice/sql/sources/table.hpp"

namespace sluice::sql::optimizer {
namespace {

constexpr double kUsualElements = 4;
constexpr double kUsualLevels = 10;
constexpr double kUsualPartitions = 16;
constexpr double kUsualLevelRows = 1000;
constexpr double kMostRows = 1e30;

std::size_t position_in(const Plan& plan, ColumnId id) {
  return static_cast<std::size_t>(std::ranges::find(plan.output, id, &Attribute::id) - plan.output.begin());
}

ColumnEstimate unknown(const Plan& source, const Type& type, double rows) {
  const bool is_boolean = type.is(TypeId::boolean);
  const double values = is_boolean ? std::min(rows, 2.0) : rows;
  const double bytes = type.is_nested() ? 64 : type.physical() == Physical::text ? 16 : 0;
  return {.distinct = values,
          .domain = values,
          .guessed = !is_boolean,
          .bytes = bytes,
          .source = &source,
          .source_rows = rows};
}

ColumnEstimate of_field(const Plan& plan, std::size_t position, double rows) {
  const node::Scan& scan = *plan.as<node::Scan>();
  const Type& type = plan.output[position].type;
  ColumnEstimate column = unknown(plan, type, rows);
  const std::vector<ColumnStatistics>& all = scan.table->statistics().columns;
  if (all.empty()) return column;
  const ColumnStatistics& known = all[scan.fields[position]];
  std::optional<double> distinct = known.distinct;
  const std::optional<double> low = position_of(known.least, type);
  const std::optional<double> high = position_of(known.greatest, type);
  if (low && high) column.range = {*low, *high};
  if (low && high && !type.is_float())
    distinct = std::min(distinct.value_or(rows),
                        static_cast<double>(known.greatest.wide()) - static_cast<double>(known.least.wide()) + 1);
  if (distinct) column.distinct = column.domain = std::clamp(*distinct, 1.0, rows);
  column.guessed &= !distinct;
  column.null_share = known.all_null ? 1 : std::min(static_cast<double>(known.nulls.value_or(0)) / rows, 1.0);
  column.bytes = known.mean_bytes.value_or(column.bytes);
  return column;
}

}  // namespace

ColumnLookup Cardinality::columns(const PlanPtr& plan) {
  return [this, plan](ColumnId id) { return column(plan, id); };
}

Cardinality::Summary& Cardinality::summary(const PlanPtr& plan) {
  if (const auto found = summaries_.find(plan); found != summaries_.end()) return found->second;
  Summary made;
  made.rows = std::clamp(count_rows(plan, made.narrowed), 1.0, kMostRows);
  return summaries_[plan] = std::move(made);
}

double Cardinality::count_rows(const PlanPtr& plan, ColumnEstimates& narrowed) {
  if (const auto* scan = plan->as<node::Scan>()) return scan->table->statistics().rows;
  if (const auto* values = plan->as<node::Values>()) return static_cast<double>(values->rows.size());
  if (plan->inputs.empty()) return kUsualLevelRows;
  if (plan->as<node::Join>() != nullptr) return count_joined(*plan, narrowed);
  if (plan->as<node::Aggregate>() != nullptr) return count_groups(*plan);
  double input = 0;
  for (const PlanPtr& each : plan->inputs) input += rows(each);
  if (const auto* filter = plan->as<node::Filter>())
    return input * selectivity(conjuncts_of(filter->condition), columns(plan->inputs[0]), narrowed);
  if (const auto* expand = plan->as<node::Expand>()) return input * static_cast<double>(expand->projections.size());
  if (const auto* sample = plan->as<node::Sample>()) return input * (sample->high - sample->low);
  if (const auto* sort = plan->as<node::Sort>(); sort != nullptr && sort->limit)
    return std::min(input, static_cast<double>(*sort->limit));
  if (const auto* limit = plan->as<node::Limit>(); limit != nullptr && limit->count)
    return std::min(input, static_cast<double>(*limit->count) * (limit->per_partition ? kUsualPartitions : 1));
  if (plan->as<node::Generate>() != nullptr) return input * kUsualElements;
  return plan->as<node::Recursion>() != nullptr ? input * kUsualLevels : input;
}

double Cardinality::count_joined(const Plan& plan, ColumnEstimates& narrowed) {
  const node::Join& join = *plan.as<node::Join>();
  const ColumnSet of_right = ids_of(plan.inputs[1]->output);
  const ColumnLookup lookup = [&](ColumnId id) { return column(plan.inputs[of_right.contains(id) ? 1 : 0], id); };
  const Exprs terms = conjuncts_of(join.condition);
  for (const ExprPtr& term : terms) {
    const auto key = as_join_key(term, of_right);
    if (!key || !key->first->is_column() || !key->second->is_column()) continue;
    if (join.type != JoinType::inner && join.type != JoinType::semi) continue;
    const double common = std::min(lookup(key->first->id).distinct, lookup(key->second->id).distinct);
    for (const ColumnId id : {key->first->id, key->second->id}) {
      ColumnEstimate& side = narrowed[id] = lookup(id);
      side.distinct = common;
      side.null_share = 0;
    }
  }
  const double right = rows(plan.inputs[1]);
  const double made = rows(plan.inputs[0]) * estimate_join(terms, of_right, right, lookup).growth(join.type, right);
  return keeps_unmatched(join.type, 1) ? std::max(made, right) : made;
}

double Cardinality::count_groups(const Plan& plan) {
  const double input = rows(plan.inputs[0]);
  // Keys from one source take no more values together than it has rows, and its own key decides the others.
  struct Share {
    double product = 1;
    double most = kMostRows;
  };
  boost::unordered_flat_map<const Plan*, Share> by_source;
  for (const NamedExpr& key : plan.as<node::Aggregate>()->keys) {
    const ColumnEstimate values = estimate_of(key.expr, columns(plan.inputs[0]));
    Share& share = by_source[values.source];
    share.product *= values.guessed ? std::pow(values.distinct, 0.8) : values.distinct;
    share.most = std::min(share.most, values.is_key() && !values.guessed ? values.distinct : values.source_rows);
  }
  double groups = 1;
  for (const auto& [source, share] : by_source) groups = std::min(groups * std::min(share.product, share.most), input);
  return groups;
}

ColumnEstimate Cardinality::column(const PlanPtr& plan, ColumnId id) {
  Summary& whole = summary(plan);
  if (const auto found = whole.known.find(id); found != whole.known.end()) return found->second;
  ColumnEstimate traced = trace(plan, id);
  traced.distinct = std::clamp(traced.distinct, 1.0, whole.rows);
  whole.known.emplace(id, traced);
  return traced;
}

ColumnEstimate Cardinality::trace(const PlanPtr& plan, ColumnId id) {
  const Summary& whole = summary(plan);
  for (const PlanPtr& input : plan->inputs) {
    if (position_in(*input, id) == input->output.size()) continue;
    const ColumnEstimate below = column(input, id);
    if (plan->as<node::Aggregate>() != nullptr) return below;
    const auto found = whole.narrowed.find(id);
    const ColumnEstimate& own = found == whole.narrowed.end() ? below : found->second;
    const double candidates = std::max(rows(input) * own.distinct / below.distinct, 1.0);
    return own.thinned(candidates, whole.rows / candidates);
  }
  const std::size_t position = position_in(*plan, id);
  return position < plan->output.size() ? trace_made(plan, position) : unknown(*plan, {}, whole.rows);
}

ColumnEstimate Cardinality::trace_made(const PlanPtr& plan, std::size_t position) {
  const double count = rows(plan);
  if (plan->as<node::Scan>() != nullptr) return of_field(*plan, position, count);
  if (const auto* project = plan->as<node::Project>())
    return estimate_of(project->columns[position].expr, columns(plan->inputs[0]));
  if (const auto* aggregate = plan->as<node::Aggregate>(); aggregate != nullptr && position < aggregate->keys.size())
    return estimate_of(aggregate->keys[position].expr, columns(plan->inputs[0]));

  std::vector<ColumnEstimate> parts;
  if (const auto* expand = plan->as<node::Expand>())
    for (const Exprs& row : expand->projections) parts.push_back(estimate_of(row[position], columns(plan->inputs[0])));
  if (plan->as<node::Union>() != nullptr || plan->as<node::Reuse>() != nullptr)
    for (const PlanPtr& input : plan->inputs) parts.push_back(column(input, input->output[position].id));
  if (parts.empty()) return unknown(*plan, plan->output[position].type, count);
  // The parts are taken to draw on the same values, unless each is a constant.
  ColumnEstimate widest = std::ranges::max(parts, {}, &ColumnEstimate::distinct);
  if (widest.domain <= 1) widest.source_rows = widest.domain = widest.distinct = static_cast<double>(parts.size());
  return widest;
}

}  // namespace sluice::sql::optimizer
