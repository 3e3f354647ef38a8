// Joins: on a condition, on columns of one name, and lateral.
#include <fmt/format.h>

#include <algorithm>

#include "sluice/sql/analyzer/binder.hpp"

namespace sluice::sql::analyzer {
namespace {

bool keeps_left_only(JoinType type) { return type == JoinType::semi || type == JoinType::anti; }

void append(Bindings& bindings, const Bindings& more, bool made_nullable = false) {
  for (const Binding& binding : more) {
    Attribute attribute = attribute_of(*binding.column);
    attribute.nullable |= made_nullable;
    bindings.push_back(attribute.nullable == binding.column->nullable ? binding : binding.as(attribute));
  }
}

Scope joined_scope(JoinType type, const Scope& left, const Scope& right) {
  Scope scope;
  const auto add = [&scope](const Scope& side, bool made_nullable) {
    append(scope.columns, side.columns, made_nullable);
    append(scope.hidden, side.hidden, made_nullable);
  };
  add(left, type == JoinType::right || type == JoinType::full);
  if (!keeps_left_only(type)) add(right, type == JoinType::left || type == JoinType::full);
  return scope;
}

std::vector<Attribute> attributes_of(const Bindings& bindings) {
  std::vector<Attribute> attributes;
  attributes.reserve(bindings.size());
  for (const Binding& binding : bindings) attributes.push_back(attribute_of(*binding.column));
  return attributes;
}

std::optional<std::size_t> position_named(const Scope& scope, const std::string& name) {
  for (std::size_t i = 0; i < scope.columns.size(); ++i)
    if (same_name(scope.columns[i].name(), name)) return i;
  return {};
}

/// Positions on the left and on the right.
using KeyPairs = std::vector<std::pair<std::size_t, std::size_t>>;

KeyPairs shared_columns(const rel::Join& join, const Scope& left, const Scope& right) {
  const auto position_in = [](const Scope& side, const std::string& name, std::string_view which) {
    const std::optional<std::size_t> position = position_named(side, name);
    if (!position)
      fail("UNRESOLVED_USING_COLUMN_FOR_JOIN", fmt::format("the {} side of the join has no column `{}`", which, name));
    return *position;
  };
  KeyPairs pairs;
  for (const std::string& name : join.using_columns) {
    const std::size_t on_left = position_in(left, name, "left");
    pairs.emplace_back(on_left, position_in(right, name, "right"));
  }
  // As in Spark, a natural join pairs only names of the same case.
  for (std::size_t i = 0; join.natural && i < left.columns.size(); ++i) {
    const std::string& name = left.columns[i].name();
    if (position_named(left, name) == i && std::ranges::contains(right.columns, name, &Binding::name))
      pairs.emplace_back(i, position_in(right, name, "right"));
  }
  return pairs;
}

/// Puts one column for each pair first, and hides the others. The right side starts at `split`.
Analyzed merge_keys(const Binder& binder, JoinType type, const KeyPairs& pairs, std::size_t split, const PlanPtr& plan,
                    const Scope& joined) {
  Scope scope;
  std::vector<NamedExpr> merged;
  std::vector<bool> is_key(joined.columns.size());
  for (const auto& [on_left, on_right] : pairs) {
    if (is_key[on_left]) refuse("a column that USING names twice");
    is_key[on_left] = true;
    const Binding& left = joined.columns[on_left];
    if (keeps_left_only(type)) {
      scope.columns.push_back(left);
      continue;
    }
    is_key[split + on_right] = true;
    const Binding& right = joined.columns[split + on_right];
    if (type == JoinType::full) {
      merged.push_back(named(left.name(), binder.call("coalesce", {left.column, right.column})));
      scope.columns.push_back(binding_of(merged.back().attribute));
      scope.hidden.insert(scope.hidden.end(), {left, right});
    } else {
      scope.columns.push_back(type == JoinType::right ? right : left);
      scope.hidden.push_back(type == JoinType::right ? left : right);
    }
  }
  for (std::size_t i = 0; i < is_key.size(); ++i)
    if (!is_key[i]) scope.columns.push_back(joined.columns[i]);
  append(scope.hidden, joined.hidden);
  return {keep_columns(add_columns(plan, merged), attributes_of(scope.columns)), share(std::move(scope))};
}

ExprPtr bind_condition(Binder& binder, const syntax::Expression& written, bool lateral) {
  return at(written.offset, [&] {
    ExprPtr condition = binder.bind(written);
    binder.require_scalar("a join's condition");
    if (!condition->type.is(TypeId::boolean))
      fail("JOIN_CONDITION_IS_NOT_BOOLEAN_TYPE",
           fmt::format("the condition is {}, not a boolean", condition->type.sql()));
    if (!is_deterministic(condition))
      fail(lateral ? "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.LATERAL_JOIN_CONDITION_NON_DETERMINISTIC"
                   : "INVALID_NON_DETERMINISTIC_EXPRESSIONS",
           "a join's condition must be deterministic");
    return condition;
  });
}

/// The terms df["k"] == df["k"] in the condition of df.join(df), which can only mean one side's column and the other's.
/// It returns the other terms.
syntax::ExpressionPtr take_self_equalities(const syntax::ExpressionPtr& condition, const Analyzed& frame,
                                           FunctionRef<void(const std::string&, const syntax::Name&)> take) {
  const auto* call = condition->as<expr::Call>();
  if (call != nullptr && call->name == "and") {
    syntax::Expressions rest;
    for (const syntax::ExpressionPtr& term : condition->args)
      if (syntax::ExpressionPtr kept = take_self_equalities(term, frame, take)) rest.push_back(std::move(kept));
    if (rest.size() > 1) return syntax::call("and", std::move(rest));
    return rest.empty() ? nullptr : rest[0];
  }
  if (call == nullptr || (call->name != "=" && call->name != "<=>") || condition->args.size() != 2) return condition;
  const auto* a = condition->args[0]->as<expr::BoundColumn>();
  const auto* b = condition->args[1]->as<expr::BoundColumn>();
  if (a == nullptr || b == nullptr || a->frame.get() != &frame || b->frame != a->frame || a->name != b->name)
    return condition;
  take(call->name, a->name);
  return nullptr;
}

bool has_one_row(const Plan& plan) {
  if (plan.as<node::Project>() != nullptr || plan.as<node::Filter>() != nullptr) return has_one_row(*plan.inputs[0]);
  if (const auto* values = plan.as<node::Values>()) return values->rows.size() <= 1;
  if (const auto* limit = plan.as<node::Limit>()) return limit->count && *limit->count <= 1;
  const auto* aggregate = plan.as<node::Aggregate>();
  return aggregate != nullptr && aggregate->keys.empty();
}

/// A lateral subquery is not evaluated anew for each row of the left.
void check_lateral(const PlanPtr& left, const PlanPtr& right) {
  if (has_one_row(*left)) return;
  for_each_plan(right, [](const Plan& part) {
    for_each_expr(part.node, [](const ExprPtr& expr) {
      if (!is_deterministic(expr))
        fail_subquery("NON_DETERMINISTIC_LATERAL_SUBQUERIES", "a lateral subquery must be deterministic");
    });
  });
}

void check_correlation(const Analysis& analysis, const node::Join& join, const PlanPtr& left, const PlanPtr& right) {
  if (join.type == JoinType::right || join.type == JoinType::full)
    require_uncorrelated(analysis, left, "the optional side of a join");
  if (join.type != JoinType::inner && join.type != JoinType::right && !join.lateral)
    require_uncorrelated(analysis, right, "the optional side of a join");
  if (!join.condition) return;
  for_each_node(join.condition, [&](const ExprPtr& part) {
    if (part->query && reads_any(part, left->output) && reads_any(part, right->output))
      fail_subquery("UNSUPPORTED_CORRELATED_EXPRESSION_IN_JOIN_CONDITION",
                    "a subquery in a join's condition cannot read both of its sides");
  });
}

/// A lateral join with a generator needs no join, unless it is outer and has a condition.
PlanPtr generate_beside(const node::Join& join, const PlanPtr& left, const PlanPtr& right) {
  const auto* renaming = right->as<node::Project>();
  const PlanPtr& source = renaming != nullptr ? right->inputs[0] : right;
  const auto* found = source->as<node::Generate>();
  const bool always = !join.condition || same_expr(*join.condition, *boolean_literal(true));
  if (found == nullptr || (join.type != JoinType::inner && !always)) return nullptr;
  node::Generate generate = *found;
  generate.made = right->output;
  generate.outer |= join.type == JoinType::left;
  const PlanPtr plan = make_plan(std::move(generate), {left});
  return always ? plan : make_plan(node::Filter{join.condition}, {plan});
}

bool is_table_function(const syntax::Relation& relation) {
  return (relation.as<rel::Alias>() != nullptr ? *relation.inputs[0] : relation).as<rel::TableFunction>() != nullptr;
}

}  // namespace

Analyzed analyze_join(Analysis& analysis, const rel::Join& join, const syntax::Relation& left_relation,
                      const syntax::Relation& right_relation) {
  const Analyzed left = analyze_relation(analysis, left_relation);
  Binder beside(analysis, Binder::Clause::other, left.scope);
  const Analyzed right = [&] {
    const Override enclosing(analysis.outer, join.lateral ? &beside : analysis.outer);
    return analyze_relation(analysis, right_relation);
  }();

  node::Join joined{join.type, nullptr, left.hint, right.hint};
  joined.lateral = join.lateral && !outer_columns(right.plan).empty();
  Binder binder(analysis, Binder::Clause::join, share(joined_scope(JoinType::inner, *left.scope, *right.scope)));
  const KeyPairs pairs = shared_columns(join, *left.scope, *right.scope);
  Exprs terms;
  for (const auto& [on_left, on_right] : pairs)
    terms.push_back(binder.call("=", {left.scope->columns[on_left].column, right.scope->columns[on_right].column}));
  syntax::ExpressionPtr condition = join.condition;
  const auto* first = left_relation.as<rel::Resolved>();
  const auto* second = right_relation.as<rel::Resolved>();
  if (condition && first != nullptr && second != nullptr && first->frame == second->frame)
    condition = take_self_equalities(condition, *first->frame, [&](const std::string& test, const syntax::Name& name) {
      const auto on = [&](const Analyzed& side) {
        return Binder(analysis, Binder::Clause::join, share({side.scope->columns})).bind({expr::Column{name}});
      };
      terms.push_back(binder.call(test, {on(left), on(right)}));
    });
  if (condition) terms.push_back(bind_condition(binder, *condition, join.lateral));
  joined.condition = conjunction(std::move(terms));

  const PlanPtr left_plan = expose(expose(left.plan, beside.reached), binder.reached);
  const PlanPtr right_plan = expose(right.plan, binder.reached);
  check_correlation(analysis, joined, left_plan, right_plan);
  if (join.lateral) check_lateral(left_plan, right_plan);
  PlanPtr plan =
      joined.lateral && is_table_function(right_relation) ? generate_beside(joined, left_plan, right_plan) : nullptr;
  if (!plan) plan = make_plan(std::move(joined), {left_plan, right_plan});

  Scope scope = joined_scope(join.type, *left.scope, *right.scope);
  if (!pairs.empty()) return merge_keys(binder, join.type, pairs, left.scope->columns.size(), plan, scope);
  return {keep_columns(plan, attributes_of(scope.columns)), share(std::move(scope))};
}

}  // namespace sluice::sql::analyzer
