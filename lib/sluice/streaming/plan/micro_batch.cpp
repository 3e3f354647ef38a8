#include "sluice/streaming/plan/micro_batch.hpp"

#include "sluice/base/hash.hpp"
#include "sluice/sql/session/cached_table.hpp"

namespace sluice::streaming {
namespace {

ExprPtr for_batch(const ExprPtr& expr, const MicroBatch& batch) {
  if (expr->is_call("batch_time"))
    return sql::literal(expr->type, sql::Value::of_integer(batch.options.environment.now));
  const auto reseeded = [&batch](const sql::Value& seed) {
    return static_cast<std::int64_t>(
        mix(static_cast<std::uint64_t>(seed.integer()), static_cast<std::uint64_t>(batch.number)));
  };
  if (expr->is_call("uuid") || expr->is_call("shuffle"))
    return sql::make_call(expr->name, expr->type, expr->args, false, sql::Value::of_integer(reseeded(expr->value)));
  if (!expr->is_call("rand") && !expr->is_call("randn") && !expr->is_call("randstr")) return expr;
  Exprs args = expr->args;
  args.back() = bigint(reseeded(args.back()->value));
  return sql::with_args(expr, std::move(args));
}

}  // namespace

std::int64_t MicroBatch::mark(const std::string& name) const {
  const auto found = marks.find(name);
  return found == marks.end() ? 0 : found->second;
}

PlanPtr MicroBatch::finished(const PlanPtr& plan) const {
  const auto change = [this](const ExprPtr& whole) {
    return sql::rewrite(whole, [this](const ExprPtr& expr) { return for_batch(expr, *this); });
  };
  return plans::rewrite_plan(plan, [&change](const PlanPtr& part) {
    return plans::is_deterministic_node(*part) ? part
                                               : sql::make_plan(sql::map_exprs(part->node, change), part->inputs);
  });
}

Kept MicroBatch::keep(const PlanPtr& plan, const std::string& title) const {
  if (!plan) return {};
  sql::CachedTable table(context, title, finished(plan), options, Storage::memory_and_disk);
  table.fill();
  const auto rows = static_cast<std::uint64_t>(table.statistics().rows);
  return {rows > 0 ? scan_as(table.detached(), plan->output) : nullptr, rows};
}

PlanPtr MicroBatch::without_late_rows(const PlanPtr& plan, const ExprPtr& moment, std::int64_t limit) {
  if (!plan || !moment) return plan;
  const Probe& probe = new_probe();
  once_written.emplace_back([this, &probe, index = outcome.operators.size()] {
    outcome.operators[index].late_rows += probe.extent(0).count;
  });
  const ExprPtr late = plans::only_if(plans::predicate("<=", {moment, bigint(limit)}), bigint(0));
  return plans::filtered(probe.watch(plan, {late}), {plans::predicate(">", {moment, bigint(limit)})});
}

}  // namespace sluice::streaming
