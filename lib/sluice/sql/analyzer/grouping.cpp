#include "sluice/sql/analyzer/grouping.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "sluice/sql/functions/coercion.hpp"

namespace sluice::sql::analyzer {
namespace {

constexpr std::size_t kMostKeysInSets = 64;

/// Maps are equal whatever the order of their entries, so they are sorted to be grouped.
ExprPtr comparable(const ExprPtr& key, const Environment& environment) {
  const Type& type = key->type;
  if (!holds_map(type)) return key;
  const auto call = [&environment](const char* name, Exprs args) {
    return bind_call(name, std::move(args), environment);
  };
  const auto each_of = [&](const ExprPtr& array, FunctionRef<ExprPtr(const ExprPtr&)> value_of) {
    const ExprPtr element = reference(new_attribute("element", array->type.child()));
    return call("transform", {array, lambda_of(comparable(value_of(element), environment), {element})});
  };
  if (type.is(TypeId::array)) return each_of(key, [](const ExprPtr& element) { return element; });
  if (type.is(TypeId::structure)) {
    Exprs args;
    for (std::size_t i = 0; i < type.fields().size(); ++i)
      args.insert(args.end(), {string_literal(type.fields()[i].name), comparable(field_of(key, i), environment)});
    return call("case", {call("isnull", {key}), literal(type, {}), call("named_struct", std::move(args))});
  }
  if (type.child(1).is_orderable()) return call("map_from_entries", {call("sort_array", {call("map_entries", {key})})});
  const ExprPtr keys = call("sort_array", {call("map_keys", {key})});
  return call("map_from_arrays",
              {keys, each_of(keys, [&](const ExprPtr& each) { return call("extract_value", {key, each}); })});
}

/// Copies each row for each set, with nulls for the keys that the set lacks, and points `keys` at the copies.
PlanPtr expand_sets(std::vector<NamedExpr>& keys, const Attribute& id, const GroupingSets& sets, const PlanPtr& input) {
  const std::size_t count = keys.size();
  if (count > kMostKeysInSets)
    fail("GROUPING_SIZE_LIMIT_EXCEEDED", fmt::format("grouping sets can have at most {} keys", kMostKeysInSets));
  node::Expand expand{input->output, {}};
  std::vector<NamedExpr> computed;
  Exprs values;
  for (NamedExpr& key : keys) {
    values.push_back(key.expr->is_column()
                         ? key.expr
                         : reference(computed.emplace_back(named(key.attribute.name, key.expr)).attribute));
    expand.output.push_back(key.attribute);
    key = pass_on(key.attribute);
  }

  std::set<std::uint64_t> masks;
  for (const std::vector<std::size_t>& set : sets) {
    Exprs& projection = expand.projections.emplace_back(references_to(input->output));
    std::uint64_t mask = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const bool absent = !std::ranges::contains(set, i);
      mask = mask << 1U | (absent ? 1U : 0U);
      projection.push_back(absent ? literal(values[i]->type, {}) : values[i]);
    }
    projection.push_back(integer_literal(static_cast<std::int64_t>(mask), TypeId::int64));
    masks.insert(mask);
  }
  keys.push_back(pass_on(expand.output.emplace_back(id)));
  if (masks.size() < sets.size()) {  // a set that is repeated has its groups again
    keys.push_back(pass_on(expand.output.emplace_back(new_attribute("grouping_set", TypeId::int32, false))));
    for (std::size_t i = 0; i < sets.size(); ++i)
      expand.projections[i].push_back(integer_literal(static_cast<std::int64_t>(i)));
  }
  return make_plan(std::move(expand), {add_columns(input, computed)});
}

PlanPtr with_aggregations(const PlanPtr& plan, std::span<const Aggregation> more, const ColumnIds& reached) {
  const auto* found = plan->as<node::Aggregate>();
  if (found == nullptr) return make_plan(plan->node, {with_aggregations(plan->inputs[0], more, reached)});
  node::Aggregate aggregate = *found;
  aggregate.aggregations.insert(aggregate.aggregations.end(), more.begin(), more.end());
  return make_plan(std::move(aggregate), {expose(plan->inputs[0], reached)});
}

const Binding* binding_in(const Scope& scope, ColumnId id) {
  for (const Bindings* bindings : {&scope.columns, &scope.hidden})
    for (const Binding& binding : *bindings)
      if (binding.column->id == id) return &binding;
  return nullptr;
}

}  // namespace

std::size_t Grouping::add_key(const ExprPtr& key, const std::string& name) {
  for (std::size_t i = 0; i < keys.size(); ++i)
    if (equivalent(keys[i].expr, key)) return i;
  const bool passes = key->is_column() && !id && !holds_map(key->type);
  keys.push_back(passes ? NamedExpr{attribute_of(*key), key} : named(key->is_column() ? key->name : name, key));
  keys.back().attribute.nullable |= id.has_value();
  return keys.size() - 1;
}

Bindings Grouping::key_columns() const {
  Bindings columns;
  for (const NamedExpr& key : keys) {
    if (const Binding* binding = key.expr->is_column() ? binding_in(*input, key.expr->id) : nullptr)
      columns.push_back(binding->as(key.attribute));
    else if (id || key.expr->is_call("window_from") || key.expr->is_call("session_window"))
      columns.push_back(binding_of(key.attribute));
  }
  return columns;
}

PlanPtr plan_grouping(const Grouping& grouping, const GroupingSets& sets, PlanPtr input,
                      const Environment& environment) {
  node::Aggregate aggregate{grouping.keys, grouping.aggregations};
  for (NamedExpr& key : aggregate.keys) key.expr = comparable(key.expr, environment);
  for (Aggregation& aggregation : aggregate.aggregations) {
    if (!aggregation.distinct) continue;
    Exprs args = aggregation.call->args;
    for (ExprPtr& arg : args) arg = comparable(arg, environment);
    aggregation.call = with_args(aggregation.call, std::move(args));
  }
  if (grouping.id) input = expand_sets(aggregate.keys, *grouping.id, sets, input);
  return make_plan(std::move(aggregate), {std::move(input)});
}

PlanPtr add_aggregations(const PlanPtr& plan, std::span<const Aggregation> more, const ColumnIds& reached) {
  return more.empty() ? plan : with_aggregations(plan, more, reached);
}

const NamedExpr* Regrouper::key_of(const ExprPtr& expr) const {
  // A call such as input_file_name() is equivalent to no other, but where it repeats a key it means the group's value.
  const auto key = std::ranges::find_if(grouping_.keys, [&expr](const NamedExpr& each) {
    return equivalent(each.expr, expr) || same_expr(*each.expr, *expr);
  });
  return key == grouping_.keys.end() ? nullptr : &*key;
}

ExprPtr Regrouper::item(const ExprPtr& expr) const {
  const NamedExpr* key = key_of(expr);
  return key != nullptr ? reference(key->attribute) : (*this)(expr);
}

ExprPtr Regrouper::operator()(const ExprPtr& expr) const {
  if (const NamedExpr* key = key_of(expr); key != nullptr && !is_foldable(expr)) return reference(key->attribute);
  if (expr->is_column()) return column(expr);
  Exprs args = expr->args;
  // A chain of AND or OR is one call, and a key may be its first few terms.
  for (std::size_t count = args.size() - 1; (expr->is_call("and") || expr->is_call("or")) && count > 1; --count) {
    const auto end = args.begin() + static_cast<std::ptrdiff_t>(count);
    const ExprPtr start = with_args(expr, {args.begin(), end});
    if (key_of(start) == nullptr) continue;
    args.insert(args.erase(args.begin(), end), start);
    break;
  }
  for (ExprPtr& arg : args) arg = (*this)(arg);
  const ExprPtr changed = with_args(expr, std::move(args));
  return expr->query ? subquery(changed) : changed;
}

ExprPtr Regrouper::column(const ExprPtr& expr) const {
  for (const GroupingCall& call : binder_.grouping_calls)
    if (call.attribute.id == expr->id) return value_of(call);
  const bool is_window = binder_.time_window && binder_.time_window->adds(expr->id);
  if (!is_window && binding_in(*grouping_.input, expr->id) == nullptr) return expr;
  if (stray_ == Stray::unresolved)
    fail("UNRESOLVED_COLUMN.WITH_SUGGESTION",
         fmt::format("the groups have no column `{}`: add it to GROUP BY, or pass it to an aggregate function",
                     expr->name));
  if (grouping_.keys.empty() && !grouping_.id)
    fail("MISSING_GROUP_BY",
         fmt::format("the query aggregates and has no GROUP BY, so `{}` must be in an aggregate function", expr->name));
  fail("MISSING_AGGREGATION",
       fmt::format(
           "`{0}` is neither in GROUP BY nor in an aggregate function; if any value will do, write any_value({0})",
           expr->name));
}

ExprPtr Regrouper::subquery(const ExprPtr& expr) const {
  const ColumnIds outer = outer_columns(expr->query);
  if (outer.empty()) return expr;
  if (expr->name == "scalar" && stray_ == Stray::ungrouped)
    fail("SCALAR_SUBQUERY_IS_IN_GROUP_BY_OR_AGGREGATE_FUNCTION",
         "a correlated scalar subquery in an aggregation must be in GROUP BY, or in an aggregate function");
  const auto regroup = [&](const ExprPtr& part) {
    return part->is_column() && std::ranges::contains(outer, part->id) ? (*this)(part) : part;
  };
  Expr changed = *expr;
  changed.query = rewrite_plan(expr->query, [&regroup](const PlanPtr& plan) {
    if (plan->inputs.empty()) return plan;
    return make_plan(map_exprs(plan->node, [&regroup](const ExprPtr& each) { return rewrite(each, regroup); }),
                     plan->inputs);
  });
  return std::make_shared<const Expr>(std::move(changed));
}

ExprPtr Regrouper::value_of(const GroupingCall& call) const {
  if (!grouping_.id)
    fail("UNSUPPORTED_GROUPING_EXPRESSION", "grouping() and grouping_id() need GROUPING SETS, ROLLUP or CUBE");
  const std::vector<NamedExpr>& keys = grouping_.keys;
  ExprPtr id = reference(*grouping_.id);
  if (call.is_id) {
    if (!call.args.empty() && !std::ranges::equal(call.args, keys, equivalent, {}, &NamedExpr::expr))
      fail("GROUPING_ID_COLUMN_MISMATCH", "the arguments of grouping_id() must be all the grouping keys, in order");
    return id;
  }
  const NamedExpr* key = key_of(call.args[0]);
  if (key == nullptr) fail("GROUPING_COLUMN_MISMATCH", "the argument of grouping() must be a grouping key");
  const ExprPtr shifted = binder_.call("shiftright", {id, integer_literal(&keys.back() - key)});
  return cast_to(binder_.call("&", {shifted, integer_literal(1, TypeId::int64)}), TypeId::int8);
}

}  // namespace sluice::sql::analyzer
