// mapInPandas, applyInPandas, cogroup and their Arrow counterparts, as plans.
#include <fmt/format.h>

#include <array>
#include <ranges>

#include "sluice/connect/python/functions.hpp"
#include "sluice/connect/python/partition_function.hpp"
#include "sluice/connect/translate/translate.hpp"
#include "sluice/sql/plan/transform.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::connect {
namespace python {
namespace {

namespace syntax = sql::syntax;
using sql::DataFrame;

class PythonTransform final : public sql::Transform {
 public:
  PythonTransform(std::string name, PartitionFunction function, bool is_barrier)
      : name_(std::move(name)), function_(std::move(function)), is_barrier_(is_barrier) {}

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] Rows apply(std::vector<Rows> inputs, const sql::Environment& environment) const override {
    PartitionFunction function = function_;
    function.time_zone = environment.time_zone;
    return is_barrier_ ? map_partitions_as_gang(inputs.front(), function)
                       : map_partitions(inputs.front(), name_, function);
  }

 private:
  std::string name_;
  PartitionFunction function_;
  bool is_barrier_;
};

std::string_view step_name(EvalType type) {
  using enum EvalType;
  switch (type) {
    case pandas_partition:
      return "MapInPandas";
    case arrow_partition:
      return "MapInArrow";
    case pandas_cogroup:
      return "FlatMapCoGroupsInPandas";
    case arrow_cogroup:
      return "FlatMapCoGroupsInArrow";
    case pandas_group:
    case pandas_group_iterator:
      return "FlatMapGroupsInPandas";
    default:
      return "FlatMapGroupsInArrow";
  }
}

PartitionFunction function_of(ClientSession& session, Message udf, sql::Schema input) {
  const sql::Type result = type_of(udf["output_type"]);
  if (!result.is(sql::TypeId::structure))
    sql::fail("INVALID_SCHEMA.NON_STRUCT_TYPE",
              fmt::format("the schema of a Python function's rows must be a struct, not {}", result.sql()));
  return {Definition::of(session, udf), std::move(input), sql::Schema(std::from_range, result.fields())};
}

DataFrame frame_through(ClientSession& session, Message relation, sql::PlanPtr input, PartitionFunction function,
                        bool is_barrier = false) {
  sql::node::Custom node;
  for (const sql::Field& field : function.output)
    node.output.push_back(sql::new_attribute(field.name, field.type, field.nullable));
  std::string name = fmt::format("{} {}", step_name(function.definition.type), relation["func"].text("function_name"));
  node.transform = std::make_shared<const PythonTransform>(std::move(name), std::move(function), is_barrier);
  return {session.sql, sql::analyzed_of(sql::make_plan(std::move(node), {std::move(input)}))};
}

/// Brings together the rows that agree in the first `keys` columns, in order of the first `ordered`.
sql::PlanPtr in_groups(const DataFrame& rows, std::size_t keys, std::size_t ordered) {
  const sql::PlanPtr& plan = rows.analyzed()->plan;
  std::vector<sql::SortKey> order;
  for (const sql::Attribute& column : std::span(plan->output).first(ordered)) {
    if (!column.type.is_orderable())
      sql::fail("GROUP_EXPRESSION_TYPE_IS_NOT_ORDERABLE",
                fmt::format("a Python function's groups cannot have a key of type {}", column.type.sql()));
    order.push_back({sql::reference(column)});
  }
  using Repartition = sql::node::Repartition;
  const Repartition by_key{Repartition::Kind::hash, {}, {std::from_range, std::span(order).first(keys)}};
  const sql::PlanPtr moved = sql::make_plan(keys > 0 ? by_key : Repartition{Repartition::Kind::even, 1}, {plan});
  return order.empty() ? moved : sql::make_plan(sql::node::Sort{std::move(order), false}, {moved});
}

/// Under new names, so that each is a column of its own.
syntax::Expressions keys_of(ClientSession& session, Message relation, std::string_view field) {
  syntax::Expressions keys;
  for (const Message key : relation.list(field)) {
    syntax::ExpressionPtr value = expression_of(session, key);
    if (value->as<syntax::expr::Alias>() != nullptr) value = syntax::ExpressionPtr(value->args[0]);
    keys.push_back(syntax::make_expression(syntax::expr::Alias{{fmt::format("key {}", keys.size())}}, {value}));
  }
  return keys;
}

syntax::RelationPtr selection(const DataFrame& frame, syntax::Expressions items) {
  return syntax::make_relation(syntax::rel::Select{std::move(items)}, {frame.relation()});
}

DataFrame map_frame(ClientSession& session, Message map) {
  const Message udf = python_udf_of(map["func"], {EvalType::pandas_partition, EvalType::arrow_partition});
  if (map.has("profile_id")) sql::refuse("resource profiles");
  const DataFrame input = frame_of(session, map["input"]);
  return frame_through(session, map, input.analyzed()->plan, function_of(session, udf, input.schema()),
                       map.flag("is_barrier"));
}

DataFrame group_frame(ClientSession& session, Message map) {
  using enum EvalType;
  const Message udf =
      python_udf_of(map["func"], {pandas_group, pandas_group_iterator, arrow_group, arrow_group_iterator});
  const DataFrame input = frame_of(session, map["input"]);
  syntax::Expressions items = keys_of(session, map, "grouping_expressions");
  const std::size_t keys = items.size();
  items.push_back(syntax::make_expression(syntax::expr::Star{}));
  const DataFrame rows = input.derive(selection(input, std::move(items)));

  PartitionFunction function = function_of(session, udf, rows.schema());
  function.takes_groups = true;
  function.keys = keys;
  return frame_through(session, map, in_groups(rows, keys, keys), std::move(function));
}

/// The two sides become one input, in which each has nulls for the other's columns. So one shuffle and sort serve.
DataFrame cogroup_frame(ClientSession& session, Message map) {
  const Message udf = python_udf_of(map["func"], {EvalType::pandas_cogroup, EvalType::arrow_cogroup});
  const DataFrame left = frame_of(session, map["input"]);
  syntax::Expressions left_items = keys_of(session, map, "input_grouping_expressions");
  const DataFrame right = frame_of(session, map["other"]);
  syntax::Expressions right_items = keys_of(session, map, "other_grouping_expressions");
  const std::size_t keys = left_items.size();
  if (right_items.size() != keys)
    sql::fail("COGROUP_KEYS_DIFFER",
              fmt::format("Cogroup keys must have same size: {} != {}", keys, right_items.size()));

  const syntax::ExpressionPtr all = syntax::make_expression(syntax::expr::Star{});
  left_items.append_range(std::array{syntax::constant(sql::TypeId::boolean, sql::Value::of_integer(0)), all});
  for (const sql::Field& field : right.schema()) left_items.push_back(syntax::constant(field.type, {}));
  right_items.push_back(syntax::constant(sql::TypeId::boolean, sql::Value::of_integer(1)));
  for (const sql::Field& field : left.schema()) right_items.push_back(syntax::constant(field.type, {}));
  right_items.push_back(all);
  const DataFrame rows = left.derive(
      syntax::make_relation(syntax::rel::SetOperation{.all = true},
                            {selection(left, std::move(left_items)), selection(right, std::move(right_items))}));

  PartitionFunction function = function_of(session, udf, rows.schema());
  function.takes_groups = true;
  function.keys = keys;
  function.left_columns = left.schema().size();
  for (std::size_t at = keys + 1 + function.left_columns; const sql::Field& field : right.schema())
    function.input[at++].name = field.name;
  return frame_through(session, map, in_groups(rows, keys, keys + 1), std::move(function));
}

}  // namespace
}  // namespace python

sql::DataFrame python_frame(ClientSession& session, Message relation) {
  const std::string_view kind = relation.which("rel_type");
  if (kind == "map_partitions") return python::map_frame(session, relation[kind]);
  return kind == "group_map" ? python::group_frame(session, relation[kind])
                             : python::cogroup_frame(session, relation[kind]);
}

}  // namespace sluice::connect
