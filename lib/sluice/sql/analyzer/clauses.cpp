// The clauses that keep their input's columns: WHERE, ORDER BY, LIMIT, samples, repartitioning and hints.
#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <ranges>

#include "sluice/sql/analyzer/grouping.hpp"

namespace sluice::sql::analyzer {
namespace {

using Spread = node::Repartition::Kind;

/// A filter or a sort, which may name what the projections below it dropped, and add to an aggregation below it.
class ReachingClause {
 public:
  /// Without `sees_ungrouped`, only aggregate functions see the input of an aggregation.
  ReachingClause(Analysis& analysis, Binder::Clause clause, const Analyzed& input, bool sees_ungrouped = true)
      : binder(analysis, clause, input.scope), input_(input), grouping_(input.scope->grouping.get()) {
    if (grouping_ == nullptr) {
      for (ScopePtr scope = input.scope->below; scope; scope = scope->below) binder.scopes.push_back(scope);
      return;
    }
    binder.ungrouped = grouping_->input;
    binder.scopes.push_back(sees_ungrouped ? grouping_->input : input.scope->below);
    binder.aggregations = grouping_->aggregations;
  }

  /// Puts the node over the input, and leaves the output as it was.
  [[nodiscard]] Analyzed finish(Node node, std::string_view place) {
    PlanPtr plan = input_.plan;
    ColumnIds needed = binder.reached;
    if (grouping_ != nullptr && binder.windows.empty()) {
      node = map_exprs(std::move(node), Regrouper(*grouping_, binder, Regrouper::Stray::unresolved));
      plan = add_aggregations(plan, std::span(binder.aggregations).subspan(grouping_->aggregations.size()), needed);
      needed.clear();
      for_each_expr(node,
                    [&needed](const ExprPtr& expr) { std::ranges::copy(free_columns(expr), back_inserter(needed)); });
    } else {
      binder.require_scalar(place);
    }
    return {keep_columns(make_plan(std::move(node), {expose(plan, needed)}), input_.plan->output), input_.scope,
            input_.hint};
  }

  Binder binder;

 private:
  const Analyzed& input_;
  const Grouping* grouping_;
};

std::optional<std::int64_t> int_literal(const syntax::Expression& expression) {
  const auto* constant = expression.as<expr::Literal>();
  if (constant == nullptr || !constant->type.is(TypeId::int32) || constant->value.is_null()) return {};
  return constant->value.integer();
}

bool orders_by_all(Binder& binder, const rel::Sort& sort) {
  const auto* column = sort.keys.size() == 1 ? sort.keys[0].expression->as<expr::Column>() : nullptr;
  return column != nullptr && column->name.size() == 1 && same_name(column->name[0], "all") &&
         !binder.find(*sort.keys[0].expression).expr;
}

Analyzed plan_sort(Analysis& analysis, const rel::Sort& sort, const Analyzed& input, bool sees_ungrouped) {
  ReachingClause clause(analysis, Binder::Clause::order, input, sees_ungrouped);
  const Bindings& columns = input.scope->columns;
  node::Sort sorted{{}, sort.global};
  const auto add_column = [&sorted](const Binding& binding, const syntax::SortOrder& key) {
    require_orderable(binding.column, "DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", "a sort key");
    sorted.keys.push_back({binding.column, key.descending, key.nulls_first});
  };
  for (const syntax::SortOrder& key : sort.keys) {
    at(key.expression->offset, [&] {
      if (const std::optional<std::int64_t> position = int_literal(*key.expression); position && sort.ordinals) {
        if (*position < 1 || std::cmp_greater(*position, columns.size()))
          fail("ORDER_BY_POS_OUT_OF_RANGE",
               fmt::format("ORDER BY {} is not among the columns 1 to {}", *position, columns.size()));
        add_column(columns[static_cast<std::size_t>(*position - 1)], key);
      } else if (orders_by_all(clause.binder, sort)) {
        for (const Binding& binding : columns) add_column(binding, key);
      } else {
        sorted.keys.push_back(clause.binder.bind_order({key}).front());
      }
    });
  }
  if (sorted.keys.empty()) return input;
  return at(sort.keys[0].expression->offset, [&] {
    clause.binder.require_local("ORDER BY");
    return clause.finish(std::move(sorted), "ORDER BY");
  });
}

std::uint64_t row_count(Analysis& analysis, const Analyzed& input, const syntax::Expression& written,
                        std::string_view clause) {
  const auto require = [&](bool holds, std::string_view kind, std::string_view rule) {
    if (!holds)
      throw SqlError(fmt::format("INVALID_LIMIT_LIKE_EXPRESSION.{}", kind), fmt::format("{} {}", clause, rule),
                     written.offset);
  };
  const ExprPtr count = Binder(analysis, Binder::Clause::other, input.scope).bind(written);
  require(is_foldable(count), "IS_UNFOLDABLE", "must be a constant");
  require(count->type.is(TypeId::int32), "DATA_TYPE", "must be an INT");
  const Value value = evaluate_constant(count, analysis.environment);
  require(!value.is_null(), "IS_NULL", "cannot be null");
  require(value.integer() >= 0, "IS_NEGATIVE", "cannot be negative");
  return static_cast<std::uint64_t>(value.integer());
}

JoinHint join_hint_named(const std::string& name) {
  if (name == "broadcast" || name == "broadcastjoin" || name == "mapjoin") return JoinHint::broadcast;
  if (name == "merge" || name == "shuffle_merge" || name == "mergejoin") return JoinHint::merge;
  if (name == "shuffle_hash") return JoinHint::shuffle_hash;
  return name == "shuffle_replicate_nl" ? JoinHint::nested_loop : JoinHint::none;
}

/// A hint's parameter may be a string where a name is meant.
syntax::Name name_in_hint(const rel::Hint& hint, const syntax::Expression& parameter) {
  if (const auto* column = parameter.as<expr::Column>()) return column->name;
  const auto* text = parameter.as<expr::Literal>();
  if (text == nullptr || !text->type.is(TypeId::string) || text->value.is_null())
    throw SqlError("INVALID_HINT_PARAMETER", fmt::format("the hint {} takes names", upper_case(hint.name)),
                   parameter.offset);
  return {text->value.text()};
}

std::optional<rel::Repartition> repartition_of(const rel::Hint& hint) {
  const bool coalesces = hint.name == "coalesce";
  const bool by_range = hint.name == "repartition_by_range";
  if (!coalesces && !by_range && hint.name != "repartition" && hint.name != "rebalance") return {};
  rel::Repartition repartition;
  for (const syntax::ExpressionPtr& parameter : hint.parameters) {
    if (const std::optional<std::int64_t> count = int_literal(*parameter); count > 0 && parameter == hint.parameters[0])
      repartition.partitions = static_cast<std::uint32_t>(*count);
    else if (parameter->as<expr::BoundColumn>() != nullptr)
      repartition.keys.push_back({parameter});
    else
      repartition.keys.push_back(
          {syntax::make_expression(expr::Column{name_in_hint(hint, *parameter)}, {}, parameter->offset)});
  }
  if (coalesces && (!repartition.partitions || !repartition.keys.empty()))
    fail("INVALID_HINT_PARAMETER", "the hint COALESCE takes a number of partitions");
  if (by_range && repartition.keys.empty())
    fail("INVALID_HINT_PARAMETER", "the hint REPARTITION_BY_RANGE needs a column");
  repartition.kind = coalesces                  ? Spread::coalesce
                     : by_range                 ? Spread::range
                     : repartition.keys.empty() ? Spread::even
                                                : Spread::hash;
  return repartition;
}

}  // namespace

Analyzed analyze_filter(Analysis& analysis, const rel::Filter& filter, const Analyzed& input) {
  return at(filter.condition->offset, [&] {
    ReachingClause clause(analysis, Binder::Clause::filter, input);
    const ExprPtr condition = clause.binder.bind(*filter.condition);
    if (!condition->type.is(TypeId::boolean))
      fail("DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN",
           fmt::format("the condition is {}, not a boolean", condition->type.sql()));
    return clause.finish(node::Filter{condition}, "WHERE");
  });
}

Analyzed analyze_sort(Analysis& analysis, const rel::Sort& sort, const Analyzed& input) {
  if (!input.scope->grouping) return plan_sort(analysis, sort, input, true);
  return first_to_succeed(
      analysis, [&] { return plan_sort(analysis, sort, input, true); },
      [&] { return plan_sort(analysis, sort, input, false); });
}

Analyzed analyze_limit(Analysis& analysis, const rel::Limit& limit, Analyzed input) {
  node::Limit limited;
  if (limit.count) limited.count = row_count(analysis, input, *limit.count, "LIMIT");
  if (limit.offset) limited.offset = row_count(analysis, input, *limit.offset, "OFFSET");
  if (limited.count.value_or(0) + limited.offset > std::numeric_limits<std::int32_t>::max())
    fail("SUM_OF_LIMIT_AND_OFFSET_EXCEEDS_MAX_INT", "the sum of LIMIT and OFFSET must fit in an INT");
  input.plan = make_plan(limited, {input.plan});
  return input;
}

Analyzed analyze_sample(Analysis& analysis, const rel::Sample& sample, Analyzed input) {
  require_uncorrelated(analysis, input.plan, "a sample");
  const std::uint64_t seed = sample.seed ? *sample.seed : std::random_device()();
  input.plan = make_plan(node::Sample{sample.low, sample.high, sample.with_replacement, seed}, {input.plan});
  return input;
}

Analyzed analyze_repartition(Analysis& analysis, const rel::Repartition& repartition, Analyzed input) {
  if (repartition.keys.empty()) {
    input.plan = make_plan(node::Repartition{repartition.kind, repartition.partitions}, {input.plan});
    return input;
  }
  ReachingClause clause(analysis, Binder::Clause::order, input);
  node::Repartition spread{repartition.kind, repartition.partitions, clause.binder.bind_order(repartition.keys)};
  clause.binder.require_local("DISTRIBUTE BY");
  return clause.finish(std::move(spread), "DISTRIBUTE BY");
}

Analyzed analyze_hint(Analysis& analysis, const rel::Hint& hint, const syntax::Relation& input) {
  if (const std::optional<rel::Repartition> repartition = repartition_of(hint))
    return analyze_repartition(analysis, *repartition, analyze_relation(analysis, input));
  // As in Spark, an unknown hint does nothing.
  const JoinHint strategy = join_hint_named(hint.name);
  if (strategy == JoinHint::none) return analyze_relation(analysis, input);
  const Override enclosing(analysis.hints, analysis.hints);
  for (const syntax::ExpressionPtr& parameter : hint.parameters)
    analysis.hints.push_back({name_in_hint(hint, *parameter), strategy});
  Analyzed hinted = analyze_relation(analysis, input);
  if (hint.parameters.empty()) hinted.hint = strategy;
  return hinted;
}

JoinHint hint_for(const Analysis& analysis, const syntax::Name& name) {
  for (const auto& [relation, hint] : analysis.hints)
    if (relation.size() <= name.size() &&
        std::ranges::equal(relation, std::span(name).last(relation.size()), same_name))
      return hint;
  return JoinHint::none;
}

}  // namespace sluice::sql::analyzer
