#include "sluice/streaming/plan/pieces.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>
#include <ranges>

#include "sluice/sql/optimizer/estimator.hpp"
#include "sluice/sql/plan/renew.hpp"
#include "sluice/sql/plan/transform.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::streaming {
namespace {

/// One task gets through that many rows in about the time that a shuffle's job takes.
constexpr double kRowsOfOneTask = 50'000;

/// A user's function may take any time over a row.
bool calls_users_code(const sql::Plan& plan) {
  const auto* custom = plan.as<node::Custom>();
  bool found = custom != nullptr && custom->transform->name() != "Probe";
  sql::for_each_expr(plan.node, [&found](const ExprPtr& whole) {
    sql::for_each_node(whole, [&found](const ExprPtr& expr) { found |= expr->is_call("udf"); });
  });
  return found;
}

/// Below projections and generators, which the optimizer can then merge with the grouping above.
PlanPtr in_one_partition(const PlanPtr& plan) {
  if (plan->as<node::Project>() != nullptr || plan->as<node::Generate>() != nullptr)
    return plans::with_inputs(plan, {in_one_partition(plan->inputs[0])});
  return sql::make_plan(node::Repartition{node::Repartition::Kind::coalesce, 1}, {plan});
}

}  // namespace

PlanPtr scan_as(sql::TablePtr table, Attributes columns) {
  std::vector<std::size_t> fields(columns.size());
  std::ranges::iota(fields, 0UZ);
  return sql::make_plan(node::Scan{std::move(table), std::move(fields), std::move(columns)});
}

PlanPtr united(const Attributes& columns, std::vector<PlanPtr> parts) {
  std::erase(parts, nullptr);
  if (parts.empty()) return nullptr;
  for (PlanPtr& part : parts) part = sql::renew(part);
  return parts.size() == 1 ? plans::renamed(parts[0], columns) : sql::make_plan(node::Union{columns}, std::move(parts));
}

PlanPtr join_of(sql::JoinType type, const PlanPtr& left, const PlanPtr& right, const ExprPtr& condition) {
  if (!left || !right) return type == sql::JoinType::anti ? left : nullptr;
  return plans::joined(type, left, right, sql::conjuncts_of(condition));
}

PlanPtr match_keys(sql::JoinType type, const PlanPtr& rows, const Attributes& keys, const PlanPtr& others) {
  const PlanPtr right = others ? sql::renew(others) : nullptr;
  Exprs terms;
  for (std::size_t i = 0; right && i < keys.size(); ++i)
    terms.push_back(plans::predicate("<=>", {sql::reference(keys[i]), sql::reference(right->output[i])}));
  return join_of(type, rows, right, sql::conjunction(std::move(terms)));
}

PlanPtr gathered_if_small(const PlanPtr& plan) {
  sql::Estimator estimator;
  bool is_small = true;
  plans::for_each_plan(plan, [&](const PlanPtr& part) {
    is_small = is_small && !calls_users_code(*part) && estimator.rows(part) <= kRowsOfOneTask;
  });
  return is_small ? in_one_partition(plan) : plan;
}

ExprPtr bigint(std::int64_t value) { return sql::integer_literal(value, sql::TypeId::int64); }

std::string names_and_types(std::span<const Attribute> columns) {
  const auto name = [](const Attribute& column) { return column.name + " " + column.type.name(); };
  return fmt::to_string(fmt::join(columns | std::views::transform(name), ", "));
}

void refuse_in_stream(std::string_view what, std::string_view why) {
  sql::fail("UNSUPPORTED_FEATURE.STREAMING_QUERY", fmt::format("{} is not supported on a stream: {}", what, why));
}

}  // namespace sluice::streaming
