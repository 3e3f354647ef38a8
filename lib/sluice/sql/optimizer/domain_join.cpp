// Decorrelates any plan, after Neumann and Kemper's "Unnesting Arbitrary Queries". The domain is the distinct values of
// the outer columns. It is joined in below whatever reads them, and each operator above works for each of its rows
// apart.
#include <fmt/format.h>

#include <algorithm>

#include "sluice/sql/functions/function.hpp"
#include "sluice/sql/optimizer/dependent_join.hpp"
#include "sluice/sql/plan/renew.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql::optimizer {
namespace {

/// A correlated plan's rows for every row of the domain. It has the original's columns, among others.
struct Unnested {
  PlanPtr plan;
  Attributes domain;                ///< the columns that say which row of the domain
  std::vector<SortKey> order = {};  ///< what a limit above goes by
};

Exprs same_domain(const Attributes& a, const Attributes& b) {
  Exprs terms;
  terms.reserve(a.size());
  for (std::size_t i = 0; i < a.size(); ++i) terms.push_back(predicate("<=>", {reference(a[i]), reference(b[i])}));
  return terms;
}

bool holds_map(const Type& type) {
  return type.is(TypeId::map) ||
         (type.is_nested() && std::ranges::any_of(type.fields(), [](const Field& f) { return holds_map(f.type); }));
}

/// What an earlier subquery of the same rows shared, if it has these columns. Sharing them again, with that subquery
/// joined, would double the plan each time. From `base` down, a step that drops rows may be guarding the subquery.
PlanPtr shared_source(const PlanPtr& plan, const Attributes& outer, const PlanPtr& base) {
  const ColumnSet columns = ids_of(plan->output);
  if (!std::ranges::all_of(outer, [&](const Attribute& column) { return columns.contains(column.id); })) return {};
  if (plan->as<node::Reuse>() != nullptr) return plan;
  if (base && plan != base) return shared_source(plan->inputs[0], outer, base);
  const auto* join = plan->as<node::Join>();
  const bool keeps_rows = join != nullptr
                              ? keeps_unmatched(join->type, 0) && join->type != JoinType::anti && !pads(join->type, 0)
                              : plan->as<node::Project>() != nullptr;
  return keeps_rows ? shared_source(plan->inputs[0], outer, nullptr) : nullptr;
}

class Unnester {
 public:
  Unnester(const PlanPtr& left, const Attributes& outer, const Environment& environment)
      : outer_(outer),
        outer_ids_(ids_of(outer)),
        domain_(shareable(make_plan(node::Aggregate{passed_on(outer), {}}, {left}))),
        environment_(environment) {}

  [[nodiscard]] Unnested unnest(const PlanPtr& plan) const {
    if (!depends_on(plan, outer_ids_)) {
      const Unnested all = domain();
      return {is_one_row(*plan) ? all.plan : joined(JoinType::inner, all.plan, plan), all.domain, order_of(plan)};
    }
    if (const auto* join = plan->as<node::Join>()) return unnest_join(*join, plan->inputs[0], plan->inputs[1]);
    if (plan->as<node::Union>() != nullptr) return unnest_union(*plan);
    if (plan->as<node::Reuse>() != nullptr) return unnest(renamed(plan->inputs[0], plan->output));
    if (const auto* values = plan->as<node::Values>())
      return unnest(make_plan(node::Expand{values->output, values->rows}, {one_row()}));
    if (plan->as<node::Custom>() != nullptr) refuse("a Python function over rows that depend on an enclosing query");
    if (plan->inputs.size() != 1) refuse("a recursive query that reads columns of an enclosing query");

    Unnested input = unnest(plan->inputs[0]);
    // Spark drops this order, so its answer is arbitrary, and a job that came from there would change in silence.
    if (plan->as<node::Limit>() != nullptr && !input.order.empty() && is_only_switched(plan)) {
      refuse(
          "ORDER BY with LIMIT in a subquery whose correlated conditions read none of its own columns, since Spark "
          "ignores that order; move those conditions out of the subquery");
    }
    Node local = substitute(plan->node, renaming(outer_, input.domain));
    if (auto* aggregate = std::get_if<node::Aggregate>(&local)) return unnest_aggregate(std::move(*aggregate), input);
    if (const auto* limit = plan->as<node::Limit>()) return unnest_limit(*limit, std::move(input));
    if (auto* project = std::get_if<node::Project>(&local)) {
      std::erase_if(project->columns, is_passed_on);
      input.plan = extended(input.plan, project->columns);
      return input;
    }
    if (const auto* sort = std::get_if<node::Sort>(&local)) input.order = sort->keys;
    if (auto* window = std::get_if<node::Window>(&local)) append(window->partition, references(input.domain));
    if (auto* expand = std::get_if<node::Expand>(&local)) {
      for (Exprs& projection : expand->projections) append(projection, references(input.domain));
      input = {input.plan, renewed(input.domain)};
      append(expand->output, input.domain);
    }
    input.plan = make_plan(std::move(local), {input.plan});
    return input;
  }

 private:
  [[nodiscard]] Unnested domain() const {
    const PlanPtr copy = renew(domain_);
    return {copy, copy->output};
  }

  /// Whether the outer columns decide only if the plan has rows at all.
  [[nodiscard]] bool is_only_switched(const PlanPtr& whole) const {
    bool only = true;
    for_each_plan(whole, [&](const PlanPtr& plan) {
      const bool filters = plan->as<node::Filter>() != nullptr;
      for_each_expr(plan->node, [&](const ExprPtr& expr) {
        for (const ExprPtr& term : conjuncts_of(expr))
          only &= !reads_any(term, outer_ids_) || (filters && reads_within(term, outer_ids_));
      });
    });
    return only;
  }

  static std::vector<SortKey> order_of(const PlanPtr& plan) {
    const auto* sort = plan->as<node::Sort>();
    return sort != nullptr ? sort->keys : std::vector<SortKey>{};
  }

  [[nodiscard]] Unnested unnest_aggregate(node::Aggregate aggregate, const Unnested& input) const {
    const bool global = aggregate.keys.empty();
    append(aggregate.keys, passed_on(input.domain));
    if (!global) return {make_plan(std::move(aggregate), {input.plan}), input.domain};
    // A row of the domain that has no group still gets a result.
    std::vector<NamedExpr> results;
    for (Aggregation& aggregation : aggregate.aggregations) {
      const Attribute result = aggregation.attribute;
      aggregation.attribute = new_attribute(result.name, result.type);
      const ExprPtr of_none = result_of_no_rows(aggregation.call, environment_);
      results.push_back({result, or_else(reference(aggregation.attribute), of_none)});
    }
    const Unnested all = domain();
    const PlanPtr groups = make_plan(std::move(aggregate), {input.plan});
    const PlanPtr padded = joined(JoinType::left, all.plan, groups, same_domain(all.domain, input.domain));
    return {extended(padded, results), all.domain};
  }

  [[nodiscard]] Unnested unnest_limit(const node::Limit& limit, Unnested input) const {
    std::vector<SortKey> order = input.order;
    if (order.empty()) order.push_back({reference(input.domain[0])});
    const ExprPtr call =
        bind_call({.name = "row_number", .args = {}, .environment = environment_, .window_order = order});
    const Attribute number = new_attribute("row_number", call->type, false);
    const WindowCall numbering{number, call, {.end = WindowFrame::Bound::current_row}};
    const auto row = [&](std::uint64_t position) {
      return integer_literal(static_cast<std::int64_t>(std::min<std::uint64_t>(position, INT32_MAX)), call->type.id());
    };
    Exprs terms;
    if (limit.offset > 0) terms.push_back(predicate(">", {reference(number), row(limit.offset)}));
    if (limit.count) terms.push_back(predicate("<=", {reference(number), row(limit.offset + *limit.count)}));
    input.plan = filtered(make_plan(node::Window{references(input.domain), order, {numbering}}, {input.plan}), terms);
    return input;
  }

  [[nodiscard]] Unnested unnest_union(const Plan& plan) const {
    std::vector<PlanPtr> inputs;
    for (const PlanPtr& input : plan.inputs) {
      const Unnested branch = unnest(input);
      Attributes columns = input->output;
      append(columns, branch.domain);
      inputs.push_back(selected(branch.plan, columns));
    }
    const Attributes columns = renewed(outer_);
    node::Union all{plan.output};
    append(all.output, columns);
    return {make_plan(std::move(all), std::move(inputs)), columns};
  }

  [[nodiscard]] Unnested unnest_join(node::Join join, const PlanPtr& left, const PlanPtr& right) const {
    // A side needs the domain if it reads it, or if its rows come out without a match.
    const bool on_right = depends_on(right, outer_ids_) || keeps_unmatched(join.type, 1);
    const bool on_left =
        depends_on(left, outer_ids_) || !on_right || (join.type != JoinType::inner && join.type != JoinType::right);
    const Unnested a = on_left ? unnest(left) : Unnested{left, {}};
    const Unnested b = on_right ? unnest(right) : Unnested{right, {}};
    Attributes columns = on_left && join.type != JoinType::right ? a.domain : b.domain;
    Exprs terms = on_left && on_right ? same_domain(a.domain, b.domain) : Exprs{};
    append(terms, substitute(conjuncts_of(join.condition), renaming(outer_, columns)));
    join.condition = conjunction(std::move(terms));
    std::vector<NamedExpr> merged;
    if (join.type == JoinType::full) {
      columns = renewed(outer_);
      for (std::size_t i = 0; i < columns.size(); ++i)
        merged.push_back({columns[i], or_else(reference(a.domain[i]), reference(b.domain[i]))});
    }
    return {extended(make_plan(std::move(join), {a.plan, b.plan}), merged), columns};
  }

  Attributes outer_;
  ColumnSet outer_ids_;
  PlanPtr domain_;
  const Environment& environment_;
};

}  // namespace

PlanPtr join_through_domain(const DependentJoin& join, const Environment& environment) {
  const ColumnSet of_left = ids_of(join.left->output);
  Attributes outer;
  for (const Attribute& column : outer_columns(join.right)) {
    if (!of_left.contains(column.id)) continue;
    if (holds_map(column.type))
      fail("UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.UNSUPPORTED_CORRELATED_REFERENCE_DATA_TYPE",
           fmt::format("this subquery cannot read `{}` of the enclosing query, as it holds a map", column.name));
    outer.push_back(as_nullable(column));
  }
  const PlanPtr source = shared_source(join.left, outer, join.base);
  const PlanPtr left = source ? join.left : shareable(join.left);
  const Unnested right = Unnester(source ? source : left, outer, environment).unnest(join.right);
  Exprs terms = same_domain(outer, right.domain);
  append(terms, join.terms);
  return joined(join.type, left, right.plan, std::move(terms), join.exists);
}

}  // namespace sluice::sql::optimizer
