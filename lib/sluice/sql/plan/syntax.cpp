#include "sluice/sql/plan/syntax.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sluice/sql/types/error.hpp"

namespace sluice::sql::syntax {
namespace {

constexpr std::size_t kMostCubeUnits = 12;

template <class Pointers>
unsigned highest(const Pointers& nodes) {
  unsigned height = 0;
  for (const auto& each : nodes) height = std::max(height, each->height);
  return height;
}

unsigned above(unsigned height, Offset offset) {
  if (height < kMostHeight) return height + 1;
  throw SqlError("FAILED_TO_PARSE_TOO_COMPLEX",
                 fmt::format("the query has more than {} operators on top of each other; split it up", kMostHeight),
                 offset);
}

}  // namespace

ExpressionPtr make_expression(ExpressionNode node, Expressions args, Offset offset) {
  unsigned height = highest(args);
  if (const auto* subquery = std::get_if<expr::Subquery>(&node)) height = std::max(height, subquery->query->height);
  return std::make_shared<const Expression>(
      Expression{std::move(node), std::move(args), offset, above(height, offset)});
}

RelationPtr make_relation(RelationNode node, std::vector<RelationPtr> inputs, Offset offset) {
  unsigned height = highest(inputs);
  if (const auto* select = std::get_if<rel::Select>(&node)) height = std::max(height, highest(select->items));
  if (const auto* filter = std::get_if<rel::Filter>(&node)) height = std::max(height, filter->condition->height);
  if (const auto* with = std::get_if<rel::With>(&node))
    for (const rel::CommonTable& table : with->tables) height = std::max(height, table.query->height);
  return std::make_shared<const Relation>(Relation{std::move(node), std::move(inputs), offset, above(height, offset)});
}

ExpressionPtr call(std::string name, Expressions args, Offset offset) {
  return make_expression(expr::Call{std::move(name)}, std::move(args), offset);
}

ExpressionPtr constant(Type type, Value value, Offset offset) {
  return make_expression(expr::Literal{std::move(type), std::move(value)}, {}, offset);
}

ExpressionPtr text_constant(std::string text, Offset offset) {
  return constant(TypeId::string, Value::of_text(std::move(text)), offset);
}

GroupingElement rollup(const std::vector<Expressions>& units) {
  GroupingElement element{std::vector<Expressions>(units.size() + 1)};
  for (std::size_t set = 0; set < units.size(); ++set)
    for (const Expressions& unit : std::span(units).first(units.size() - set))
      element.sets[set].insert(element.sets[set].end(), unit.begin(), unit.end());
  return element;
}

GroupingElement cube(const std::vector<Expressions>& units) {
  if (units.size() > kMostCubeUnits) refuse(fmt::format("a CUBE of more than {} keys", kMostCubeUnits));
  GroupingElement element{std::vector<Expressions>(std::size_t{1} << units.size())};
  for (std::size_t set = 0; set < element.sets.size(); ++set)
    for (std::size_t unit = 0; unit < units.size(); ++unit)
      if ((set >> (units.size() - 1 - unit) & 1U) == 0)
        element.sets[set].insert(element.sets[set].end(), units[unit].begin(), units[unit].end());
  return element;
}

rel::Select aggregation(const Expressions& keys, const Expressions& aggregates, std::optional<GroupingElement> sets) {
  GroupBy group{.has_sets = sets.has_value()};
  if (sets) group.elements = {*std::move(sets)};
  for (const ExpressionPtr& key : keys) {
    if (group.has_sets)
      group.keys.push_back(without_alias(key));
    else
      group.elements.push_back({{Expressions{without_alias(key)}}});
  }
  Expressions items = keys;
  items.append_range(aggregates);
  return {.items = std::move(items), .group_by = std::move(group), .ordinals = false};
}

ExpressionPtr without_alias(ExpressionPtr expression) {
  while (expression->as<expr::Alias>() != nullptr) expression = ExpressionPtr(expression->args[0]);
  return expression;
}

}  // namespace sluice::sql::syntax
