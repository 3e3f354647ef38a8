// Turns subqueries and lateral joins into joins, the innermost first.
#include <algorithm>

#include "sluice/sql/functions/function.hpp"
#include "sluice/sql/optimizer/dependent_join.hpp"
#include "sluice/sql/optimizer/rules.hpp"
#include "sluice/sql/plan/renew.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql::optimizer {
namespace {

bool has_subquery(const ExprPtr& expr) { return expr->query || std::ranges::any_of(expr->args, has_subquery); }
bool is_subquery(const ExprPtr& expr, std::string_view name) { return expr->query && expr->name == name; }
ExprPtr negation(const ExprPtr& expr) { return predicate("not", {expr}); }

bool may_be_null(const ExprPtr& expr, const Plan& input) {
  if (!expr->is_column()) return !expr->is_literal() || expr->value.is_null();
  const auto found = std::ranges::find(input.output, expr->id, &Attribute::id);
  return found == input.output.end() || found->nullable;
}

/// The order that a plan's rows are known to have, if its output can still express it.
std::vector<SortKey> order_of(const PlanPtr& plan) {
  const Plan* source = plan.get();
  while (source->as<node::Project>() != nullptr || source->as<node::Filter>() != nullptr ||
         source->as<node::Limit>() != nullptr)
    source = source->inputs[0].get();
  const auto* sort = source->as<node::Sort>();
  const auto usable = [&](const SortKey& key) {
    return reads_only(key.expr, plan->output) && is_deterministic(key.expr);
  };
  return sort != nullptr && sort->global && std::ranges::all_of(sort->keys, usable) ? sort->keys
                                                                                    : std::vector<SortKey>{};
}

/// Joins subqueries to one plan, so that expressions over it can read their results as columns.
class Attacher {
 public:
  Attacher(PlanPtr plan, const Environment& environment)
      : plan_(std::move(plan)), base_(plan_), environment_(environment) {}

  [[nodiscard]] const PlanPtr& plan() const { return plan_; }

  void keep_rows_where(const ExprPtr& term) {
    const bool negated = term->is_call("not");
    const ExprPtr& test = negated ? term->args[0] : term;
    if (!is_subquery(test, "exists") && !is_subquery(test, "in")) {
      const ExprPtr plain = replace(term);
      plan_ = filtered(plan_, {plain});
      return;
    }
    const Membership in = membership(*test, negated);
    join(negated ? JoinType::anti : JoinType::semi, in.query, equalities(in.values, in.query));
    if (const ExprPtr doubt = negated ? is_unknown(in) : nullptr) plan_ = filtered(plan_, {negation(doubt)});
  }

  /// As in Spark, IN and NOT IN are false here where the standard makes them null.
  [[nodiscard]] ExprPtr replace(const ExprPtr& expr) {
    if (!has_subquery(expr)) return expr;
    const auto done = std::ranges::find_if(replaced_, [&](const auto& pair) { return pair.first == expr; });
    if (done != replaced_.end()) return done->second;
    ExprPtr result = replace_anew(expr);
    if (expr->query) replaced_.emplace_back(expr, result);
    return result;
  }

  /// IN by the standard's three values.
  [[nodiscard]] ExprPtr replace_exactly(const Expr& subquery) {
    const Membership in = membership(subquery, true);
    const ExprPtr found = exists(in.query, equalities(in.values, in.query));
    const ExprPtr doubt = is_unknown(in);
    return doubt ? predicate("or", {found, predicate("and", {doubt, literal(TypeId::boolean, {})})}) : found;
  }

 private:
  struct Membership {
    Exprs values;
    PlanPtr query;
  };

  ExprPtr replace_anew(const ExprPtr& expr) {
    if (expr->kind == Expr::Kind::lambda)
      fail("UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.HIGHER_ORDER_FUNCTION",
           "a lambda function cannot hold a subquery");
    if (is_subquery(expr, "scalar")) {
      const PlanPtr query = prepared(expr->query);
      join(JoinType::single, query, {});
      return reference(as_nullable(query->output[0]));
    }
    const bool not_in = expr->is_call("not") && is_subquery(expr->args[0], "in");
    if (!expr->query && !not_in) return with_args(expr, replace_each(expr->args));
    const Membership in = membership(not_in ? *expr->args[0] : *expr, not_in);
    ExprPtr found = exists(in.query, equalities(in.values, in.query));
    if (!not_in) return found;
    const ExprPtr doubt = is_unknown(in);
    return negation(doubt ? predicate("or", {found, doubt}) : found);
  }

  Exprs replace_each(Exprs exprs) {
    for (ExprPtr& expr : exprs) expr = replace(expr);
    return exprs;
  }

  /// A copy, as one subquery may stand in several places.
  [[nodiscard]] PlanPtr prepared(const PlanPtr& query) const { return remove_subqueries(renew(query), environment_); }

  Membership membership(const Expr& subquery, bool minds_nulls) {
    Membership in{replace_each(subquery.args), prepared(subquery.query)};
    for (ExprPtr& value : in.values) {
      if (is_deterministic(value)) continue;
      const NamedExpr drawn = named("value", value);
      plan_ = extended(plan_, {drawn});
      value = reference(drawn.attribute);
    }
    if (minds_nulls && !in.values.empty() && outer_columns(in.query).empty()) in.query = shareable(in.query);
    return in;
  }

  static Exprs equalities(const Exprs& values, const PlanPtr& query) {
    Exprs terms;
    terms.reserve(values.size());
    for (std::size_t i = 0; i < values.size(); ++i)
      terms.push_back(predicate("=", {values[i], reference(query->output[i])}));
    return terms;
  }

  void join(JoinType type, const PlanPtr& query, Exprs terms, const Attribute& flag = {}) {
    plan_ = decorrelate({type, plan_, query, std::move(terms), flag, base_}, environment_);
  }

  ExprPtr exists(const PlanPtr& query, Exprs terms) {
    const Attribute flag = new_attribute("exists", TypeId::boolean, false);
    join(JoinType::exists, query, std::move(terms), flag);
    return reference(flag);
  }

  /// For values that equal no row of the query: whether nulls leave that in doubt. A null pointer if they never can.
  ExprPtr is_unknown(const Membership& in) {
    bool nulls = false;
    for (std::size_t i = 0; i < in.values.size(); ++i)
      nulls |= may_be_null(in.values[i], *plan_) || in.query->output[i].nullable;
    if (!nulls) return {};
    if (in.values.size() > 1) return predicate("or", {may_equal(in, true), may_equal(in, false)});

    const PlanPtr query = renew(in.query);
    const auto count = [&](const char* name, const ExprPtr& what) {
      const ExprPtr call = bind_call("count", {what}, environment_);
      return Aggregation{new_attribute(name, call->type, false), call};
    };
    const node::Aggregate counts{{}, {count("rows", integer_literal(1)), count("values", reference(query->output[0]))}};
    join(JoinType::single, make_plan(counts, {query}), {});
    const ExprPtr rows = reference(counts.aggregations[0].attribute);
    const ExprPtr values = reference(counts.aggregations[1].attribute);
    const ExprPtr has_rows = predicate(">", {rows, integer_literal(0, TypeId::int64)});
    return predicate("or",
                     {predicate("<", {values, rows}), predicate("and", {has_rows, predicate("isnull", in.values)})});
  }

  /// Whether some row differs from the values in no column, among the pairs with a null on one given side. That side's
  /// having a null is a key of the join, so rows without any are never compared.
  ExprPtr may_equal(const Membership& in, bool null_in_query) {
    const PlanPtr query = renew(in.query);
    Exprs nulls;
    Exprs terms = equalities(in.values, query);
    for (ExprPtr& term : terms) {
      nulls.push_back(predicate("isnull", {term->args[null_in_query ? 1 : 0]}));
      term = or_else(term, boolean_literal(true));
    }
    if (null_in_query) return exists(filtered(query, {disjunction(nulls)}), std::move(terms));
    const NamedExpr always = named("has_null", boolean_literal(true));
    terms.insert(terms.begin(), predicate("=", {disjunction(nulls), reference(always.attribute)}));
    return exists(extended(query, {always}), std::move(terms));
  }

  PlanPtr plan_;
  PlanPtr base_;
  const Environment& environment_;
  std::vector<std::pair<ExprPtr, ExprPtr>> replaced_;
};

/// So that NOT stands directly above each subquery that it negates.
ExprPtr normalized(const ExprPtr& expr) { return has_subquery(expr) ? rewrite(expr, &simplify_booleans) : expr; }

PlanPtr filter_by_subqueries(const PlanPtr& input, Exprs terms, const Environment& environment) {
  const auto rest = std::ranges::stable_partition(terms, [](const ExprPtr& term) { return !has_subquery(term); });
  Attacher attacher(filtered(input, {terms.begin(), rest.begin()}), environment);
  for (const ExprPtr& term : rest) attacher.keep_rows_where(term);
  return attacher.plan();
}

/// The columns that a subquery's arguments and plan read, in the subqueries of those too.
ColumnSet read_by(const ExprPtr& subquery) { return ids_of(outer_columns(filtered(one_row(), {subquery}))); }

bool reads_side(const ColumnSet& read, const PlanPtr& side) {
  return std::ranges::any_of(side->output, [&](const Attribute& column) { return read.contains(column.id); });
}

/// Each subquery of the condition is joined to the side that it reads.
PlanPtr join_on_subqueries(const Plan& plan, const Environment& environment) {
  node::Join join = *plan.as<node::Join>();
  Attacher sides[] = {{plan.inputs[0], environment}, {plan.inputs[1], environment}};
  const auto replace = [&](const auto& self, const ExprPtr& expr) -> ExprPtr {
    const ExprPtr& subquery = expr->is_call("not") && expr->args[0]->query ? expr->args[0] : expr;
    if (!subquery->query) {
      Exprs args = expr->args;
      for (ExprPtr& arg : args) arg = self(self, arg);
      return args == expr->args ? expr : with_args(expr, std::move(args));
    }
    const ColumnSet read = read_by(subquery);
    const bool on_right = reads_side(read, plan.inputs[1]);
    if (on_right && reads_side(read, plan.inputs[0]))
      fail("UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.UNSUPPORTED_CORRELATED_EXPRESSION_IN_JOIN_CONDITION",
           "a subquery in a join's condition cannot read columns of both sides");
    Attacher& side = sides[on_right ? 1 : 0];
    if (expr != subquery || expr->name != "in" || !outer_columns(expr->query).empty()) return side.replace(expr);
    return side.replace_exactly(*expr);
  };
  join.condition = replace(replace, normalized(join.condition));
  return make_plan(std::move(join), {sides[0].plan(), sides[1].plan()});
}

PlanPtr without_subqueries(const PlanPtr& plan, const Environment& environment) {
  if (const auto* values = plan->as<node::Values>())
    return without_subqueries(make_plan(node::Expand{values->output, values->rows}, {one_row()}), environment);
  if (plan->as<node::Join>() != nullptr) return join_on_subqueries(*plan, environment);

  // Joins lose the order that a filter or a projection would have kept.
  const std::vector<SortKey> order = order_of(plan->inputs[0]);
  const auto in_order = [&](const PlanPtr& rows) {
    return order.empty() ? rows : make_plan(node::Sort{order}, {rows});
  };
  if (const auto* filter = plan->as<node::Filter>())
    return in_order(filter_by_subqueries(plan->inputs[0], conjuncts_of(normalized(filter->condition)), environment));
  Attacher attacher(plan->inputs[0], environment);
  Node node = map_exprs(plan->node, [&](const ExprPtr& expr) { return attacher.replace(normalized(expr)); });
  return make_plan(std::move(node), {in_order(attacher.plan())});
}

PlanPtr without_lateral(const Plan& plan, const Environment& environment) {
  const node::Join& join = *plan.as<node::Join>();
  if (keeps_unmatched(join.type, 1)) refuse("a right or full lateral join");
  // As part of the right side, the condition's subqueries may read both.
  const bool inside = join.condition && has_subquery(join.condition);
  const Exprs terms = conjuncts_of(inside ? normalized(join.condition) : join.condition);
  const PlanPtr right = inside ? filter_by_subqueries(plan.inputs[1], terms, environment) : plan.inputs[1];
  return decorrelate({join.type, plan.inputs[0], right, inside ? Exprs{} : terms, join.exists}, environment);
}

}  // namespace

PlanPtr remove_subqueries(const PlanPtr& plan, const Environment& environment) {
  return rewrite_plan(plan, [&](const PlanPtr& part) {
    if (const auto* join = part->as<node::Join>(); join != nullptr && join->lateral)
      return selected(without_lateral(*part, environment), part->output);
    bool any = false;
    for_each_expr(part->node, [&any](const ExprPtr& expr) { any = any || has_subquery(expr); });
    return any ? selected(without_subqueries(part, environment), part->output) : part;
  });
}

}  // namespace sluice::sql::optimizer
