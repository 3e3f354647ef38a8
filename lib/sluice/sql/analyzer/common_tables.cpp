// WITH clauses, recursive ones included.
#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "sluice/sql/analyzer/analysis.hpp"
#include "sluice/sql/functions/coercion.hpp"

namespace sluice::sql::analyzer {
namespace {

using State = CommonTable::State;

bool reads_last_level(const PlanPtr& plan, std::uint64_t id) {
  bool found = false;
  for_each_plan(plan, [&](const Plan& part) {
    const auto* last = part.as<node::LastLevel>();
    found |= last != nullptr && last->id == id;
  });
  return found;
}

/// A level at a time gives the right rows only where each of the last level's rows counts on its own.
void check_recursion(const PlanPtr& step, const CommonTable& table) {
  for_each_plan(step, [&table](const Plan& part) {
    const auto forbid = [&](std::size_t input, std::string_view place) {
      if (reads_last_level(part.inputs[input], table.id))
        fail("INVALID_RECURSIVE_REFERENCE.PLACE", fmt::format("`{}` cannot refer to itself in {}", table.name, place));
    };
    if (const auto* aggregate = part.as<node::Aggregate>(); aggregate != nullptr && !aggregate->aggregations.empty())
      forbid(0, "an aggregation");
    if (const auto* join = part.as<node::Join>(); join != nullptr && join->type != JoinType::inner) {
      if (join->type != JoinType::right) forbid(1, "the optional side of a join");
      if (join->type == JoinType::right || join->type == JoinType::full) forbid(0, "the optional side of a join");
    }
  });
}

PlanPtr plan_recursion(const rel::CommonTable& written, const CommonTable& table, const PlanPtr& step) {
  check_recursion(step, table);
  node::Recursion recursion{table.id, renewed(table.plan->output)};
  if (written.most_levels) recursion.most_levels = *written.most_levels;
  if (step->output.size() != recursion.output.size())
    fail("NUM_COLUMNS_MISMATCH", fmt::format("`{}` starts with {} column(s), and goes on with {}", table.name,
                                             recursion.output.size(), step->output.size()));
  std::vector<Type> types;
  for (Attribute& column : recursion.output) {
    const Type& next = step->output[types.size()].type;
    if (common_type(column.type, next) != column.type && !same_shape(column.type, next))
      fail("CANNOT_MERGE_INCOMPATIBLE_DATA_TYPE",
           fmt::format("`{}` starts as {}, and goes on as {}; cast one to the other", column.name, column.type.sql(),
                       next.sql()));
    column.nullable = true;
    types.push_back(column.type);
  }
  return make_plan(std::move(recursion), {table.plan, cast_columns(step, types)});
}

Analyzed within(Analysis& analysis, const rel::With& with, FunctionRef<Analyzed()> analyze_body);

/// `table` is in sight, and may turn out not to refer to itself.
PlanPtr plan_recursive(Analysis& analysis, const rel::CommonTable& written, CommonTable& table,
                       const syntax::Relation& query) {
  if (const auto* with = query.as<rel::With>())
    return within(analysis, *with,
                  [&] { return Analyzed{plan_recursive(analysis, written, table, *query.inputs[0]), {}}; })
        .plan;
  const auto* operation = query.as<rel::SetOperation>();
  if (operation == nullptr || operation->kind != rel::SetOperation::Kind::unite)
    return rename_columns(analyze_relation(analysis, query).plan, written.columns);

  const Analyzed anchor =
      analyze_set_operation(analysis, *operation, std::span(query.inputs).first(query.inputs.size() - 1));
  table.plan = rename_columns(anchor.plan, written.columns);
  table.state = State::in_recursion;
  const Analyzed step = analyze_relation(analysis, *query.inputs.back());
  if (!reads_last_level(step.plan, table.id)) {
    const Analyzed both = combine(analysis, *operation, anchor, step);
    return rename_columns((operation->all ? both : distinct(both)).plan, written.columns);
  }
  if (!operation->all) fail("UNION_NOT_SUPPORTED_IN_RECURSIVE_CTE", "a recursive CTE needs UNION ALL, and not UNION");
  PlanPtr plan = plan_recursion(written, table, step.plan);
  require_uncorrelated(analysis, plan, "a recursive CTE");
  return plan;
}

/// Each use began as a Reuse, as there might have been more.
PlanPtr inline_single_uses(const PlanPtr& plan, const std::deque<CommonTable>& tables) {
  return rewrite_plan(plan, [&tables](const PlanPtr& part) {
    const auto* reuse = part->as<node::Reuse>();
    const auto table = reuse == nullptr ? tables.end() : std::ranges::find(tables, reuse->id, &CommonTable::id);
    if (table == tables.end() || table->uses > 1) return part;
    std::vector<NamedExpr> columns;
    columns.reserve(reuse->output.size());
    for (const Attribute& column : reuse->output)
      columns.push_back({column, reference(part->inputs[0]->output[columns.size()])});
    return make_plan(node::Project{std::move(columns)}, part->inputs);
  });
}

Analyzed within(Analysis& analysis, const rel::With& with, FunctionRef<Analyzed()> analyze_body) {
  const Override enclosing(analysis.common_tables, analysis.common_tables);
  std::deque<CommonTable> tables;
  for (const rel::CommonTable& written : with.tables) {
    CommonTable& table = tables.emplace_back(written.name, new_attribute({}, {}).id, State::in_anchor);
    if (with.recursive) analysis.common_tables.push_back(&table);
    table.plan = at(written.query->offset, [&] {
      return with.recursive ? plan_recursive(analysis, written, table, *written.query)
                            : rename_columns(analyze_relation(analysis, *written.query).plan, written.columns);
    });
    table.state = State::defined;
    table.varies = (analysis.outer != nullptr && !outer_columns(table.plan).empty()) ||
                   std::ranges::any_of(analysis.common_tables, [&table](const CommonTable* other) {
                     return other->state == State::in_recursion && reads_last_level(table.plan, other->id);
                   });
    if (!with.recursive) analysis.common_tables.push_back(&table);
  }
  Analyzed body = analyze_body();
  body.plan = inline_single_uses(body.plan, tables);
  return body;
}

}  // namespace

Analyzed analyze_with(Analysis& analysis, const rel::With& with, const syntax::Relation& body) {
  return within(analysis, with, [&] { return analyze_relation(analysis, body); });
}

PlanPtr use_common_table(Analysis& analysis, CommonTable& table) {
  if (table.state == State::in_anchor)
    fail("INVALID_RECURSIVE_CTE", fmt::format("`{}` can refer to itself only after its last UNION ALL", table.name));
  std::vector<Attribute> output = renewed(table.plan->output);
  if (table.state == State::in_recursion) {
    for (Attribute& column : output) column.nullable = true;
    return make_plan(node::LastLevel{table.id, std::move(output)});
  }
  ++table.uses;
  check_size(analysis, table.plan, table.uses > 1);
  PlanPtr plan = table.uses == 1 ? table.plan : renew(table.plan);
  return table.varies ? plan : make_plan(node::Reuse{table.id, std::move(output)}, {std::move(plan)});
}

}  // namespace sluice::sql::analyzer
