// The relations that are nodes of the syntax tree.
#include <fmt/format.h>

#include <algorithm>

#include "sluice/connect/translate/translator.hpp"
#include "sluice/rdd/ops/sample.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::connect {
namespace {

namespace syntax = sql::syntax;
namespace rel = syntax::rel;
using syntax::make_relation;
using syntax::RelationNode;
using syntax::RelationPtr;
using Spread = sql::node::Repartition::Kind;

syntax::ExpressionPtr int_constant(std::int64_t value) {
  return syntax::constant(sql::TypeId::int32, sql::Value::of_integer(value));
}

std::uint32_t partitions_in(Message body) {
  const std::int64_t count = body.integer("num_partitions");
  if (count < 1) throw UsageError(fmt::format("the number of partitions must be positive, not {}", count));
  return static_cast<std::uint32_t>(count);
}

RelationNode project_node(Translator& translator, Message body) {
  return rel::Select{translator.expressions(body, "expressions")};
}

RelationNode filter_node(Translator& translator, Message body) {
  return rel::Filter{translator.expression(Translator::part(body, "condition"))};
}

RelationNode sort_node(Translator& translator, Message body) {
  rel::Sort sort{{}, body.flag("is_global")};
  for (const Message order : body.list("order")) sort.keys.push_back(translator.sort_order(order));
  if (sort.keys.empty()) throw UsageError("a sort needs at least one key");
  return sort;
}

RelationNode limit_node(Translator& /*translator*/, Message body) {
  return rel::Limit{int_constant(body.integer("limit"))};
}

RelationNode offset_node(Translator& /*translator*/, Message body) {
  return rel::Limit{{}, int_constant(body.integer("offset"))};
}

RelationNode aggregate_node(Translator& translator, Message body) {
  const syntax::Expressions keys = translator.expressions(body, "grouping_expressions");
  const syntax::Expressions aggregates = translator.expressions(body, "aggregate_expressions");
  const std::string_view type = body.choice("group_type");
  std::vector<syntax::Expressions> units;
  for (const syntax::ExpressionPtr& key : keys) units.push_back({syntax::without_alias(key)});
  if (type == "GROUP_TYPE_ROLLUP") return syntax::aggregation(keys, aggregates, syntax::rollup(units));
  if (type == "GROUP_TYPE_CUBE") return syntax::aggregation(keys, aggregates, syntax::cube(units));
  if (type != "GROUP_TYPE_GROUPING_SETS") return syntax::aggregation(keys, aggregates);
  syntax::GroupingElement element;
  for (const Message set : body.list("grouping_sets"))
    element.sets.push_back(translator.expressions(set, "grouping_set"));
  if (element.sets.empty()) throw UsageError("groupingSets needs at least one set");
  return syntax::aggregation(keys, aggregates, std::move(element));
}

RelationNode deduplicate_node(Translator& /*translator*/, Message body) {
  if (body.flag("all_columns_as_keys") == body.has("column_names"))
    throw UsageError("dropDuplicates takes either all columns or at least one by name");
  return rel::DropDuplicates{body.texts("column_names"), body.flag("within_watermark")};
}

RelationNode sample_node(Translator& /*translator*/, Message body) {
  rel::Sample sample{body.real("lower_bound"), body.real("upper_bound"), body.flag("with_replacement")};
  // The last bound of a split is a sum of fractions, which may pass 1 by a rounding error.
  if (!sample.with_replacement && sample.high > 1 && sample.high < 1 + 1e-6) sample.high = 1;
  rdd::check_fraction(sample.high - sample.low, sample.with_replacement);
  if (body.has("seed")) sample.seed = static_cast<std::uint64_t>(body.integer("seed"));
  return sample;
}

RelationNode alias_node(Translator& /*translator*/, Message body) {
  if (body.has("qualifier")) sql::refuse("an alias with a qualifier");
  return rel::Alias{body.text("alias")};
}

RelationNode repartition_node(Translator& /*translator*/, Message body) {
  return rel::Repartition{body.flag("shuffle") ? Spread::even : Spread::coalesce, partitions_in(body)};
}

RelationNode repartition_by_node(Translator& translator, Message body) {
  const std::vector<Message> keys = body.list("partition_exprs");
  const auto orders = std::ranges::count_if(keys, [](Message key) { return key.has("sort_order"); });
  if (orders > 0 && orders < std::ssize(keys))
    throw UsageError("the keys to repartition by must all have an order, or none of them");
  rel::Repartition repartition{keys.empty() ? Spread::even : orders > 0 ? Spread::range : Spread::hash};
  if (body.has("num_partitions")) repartition.partitions = partitions_in(body);
  for (const Message key : keys)
    repartition.keys.push_back(orders > 0 ? translator.sort_order(key["sort_order"])
                                          : syntax::SortOrder{translator.expression(key)});
  return repartition;
}

RelationNode to_df_node(Translator& /*translator*/, Message body) {
  return rel::Rename{{}, body.texts("column_names")};
}

RelationNode rename_node(Translator& /*translator*/, Message body) {
  rel::Rename rename;
  for (const auto& [from, to] : body.text_map("rename_columns_map")) {
    rename.from.push_back(from);
    rename.to.push_back(to);
  }
  for (const Message pair : body.list("renames")) {
    rename.from.push_back(pair.text("col_name"));
    rename.to.push_back(pair.text("new_col_name"));
  }
  return rename.from.empty() ? RelationNode(rel::Drop{}) : rename;
}

RelationNode with_columns_node(Translator& translator, Message body) {
  rel::WithColumns with;
  for (const Message each : body.list("aliases")) {
    const syntax::ExpressionPtr named = translator.alias(each);
    const auto& alias = *named->as<syntax::expr::Alias>();
    if (alias.names.size() > 1) throw UsageError("withColumn takes one name for each column");
    with.names.push_back(alias.names[0]);
    with.values.push_back(named);
  }
  return with;
}

RelationNode hint_node(Translator& translator, Message body) {
  return rel::Hint{sql::lower_case(body.text("name")), translator.expressions(body, "parameters")};
}

RelationNode unpivot_node(Translator& translator, Message body) {
  rel::Unpivot unpivot{{},
                       body.text("variable_column_name"),
                       {body.text("value_column_name")},
                       true,
                       translator.expressions(body, "ids")};
  for (const syntax::ExpressionPtr& value : translator.expressions(body["values"], "values"))
    unpivot.groups.push_back({{value}});
  if (body.has("values") && unpivot.groups.empty())
    sql::fail("UNPIVOT_REQUIRES_VALUE_COLUMNS", "there is no column to unpivot");
  return unpivot;
}

/// What is no column of the input is passed over, as in Spark.
RelationPtr drop_from(Translator& translator, Message body, RelationPtr input) {
  rel::Drop columns{.columns = {}, .one_each = true};
  for (const Message column : body.list("columns")) {
    syntax::ExpressionPtr written = translator.expression(column);
    if (written->as<syntax::expr::Column>() != nullptr || written->as<syntax::expr::BoundColumn>() != nullptr)
      columns.columns.push_back(std::move(written));
  }
  if (!columns.columns.empty()) input = make_relation(std::move(columns), {input});
  rel::Drop names;
  for (const std::string& name : body.texts("column_names"))
    names.columns.push_back(syntax::make_expression(syntax::expr::Column{{name}}));
  return make_relation(std::move(names), {input});
}

RelationPtr join_of(Translator& translator, Message body, InputOf input_of, bool lateral) {
  using enum sql::JoinType;
  static const std::map<std::string_view, sql::JoinType> types{
      {"JOIN_TYPE_INNER", inner},       {"JOIN_TYPE_CROSS", inner},     {"JOIN_TYPE_LEFT_OUTER", left},
      {"JOIN_TYPE_RIGHT_OUTER", right}, {"JOIN_TYPE_FULL_OUTER", full}, {"JOIN_TYPE_LEFT_SEMI", semi},
      {"JOIN_TYPE_LEFT_ANTI", anti}};
  const auto type = types.find(body.choice("join_type"));
  if (type == types.end() || (lateral && type->second != inner && type->second != left))
    sql::fail("UNSUPPORTED_JOIN_TYPE", fmt::format("this join cannot be of the type {}", body.choice("join_type")));
  if (!lateral && body.has("join_data_type")) sql::refuse("joinWith");
  const Message second = Translator::part(body, "right");
  std::vector<RelationPtr> sides{input_of(Translator::part(body, "left")),
                                 lateral ? translator.nested(second) : input_of(second)};
  rel::Join join{.type = type->second, .lateral = lateral};
  if (body.has("join_condition")) join.condition = translator.expression(body["join_condition"]);
  if (!lateral) join.using_columns = body.texts("using_columns");
  return make_relation(std::move(join), std::move(sides));
}

RelationPtr set_operation_of(Message body, InputOf input_of) {
  using Kind = rel::SetOperation::Kind;
  const std::string_view type = body.choice("set_op_type");
  const Kind kind = type == "SET_OP_TYPE_UNION"    ? Kind::unite
                    : type == "SET_OP_TYPE_EXCEPT" ? Kind::except
                                                   : Kind::intersect;
  if (type == "SET_OP_TYPE_UNSPECIFIED" || (body.flag("by_name") && kind != Kind::unite))
    throw UsageError("a set operation is a union, an intersection or a difference, and only a union goes by name");
  return make_relation(
      rel::SetOperation{kind, body.flag("is_all"), body.flag("by_name"), body.flag("allow_missing_columns")},
      {input_of(Translator::part(body, "left_input")), input_of(Translator::part(body, "right_input"))});
}

}  // namespace

RelationPtr sample_of(Translator& translator, Message sample, RelationPtr input) {
  return make_relation(sample_node(translator, sample), {std::move(input)});
}

RelationPtr syntax_of(Translator& translator, Message relation, InputOf input_of) {
  static const std::map<std::string_view, RelationNode (*)(Translator&, Message)> unary{
      {"project", project_node},
      {"filter", filter_node},
      {"sort", sort_node},
      {"limit", limit_node},
      {"offset", offset_node},
      {"aggregate", aggregate_node},
      {"deduplicate", deduplicate_node},
      {"sample", sample_node},
      {"subquery_alias", alias_node},
      {"repartition", repartition_node},
      {"repartition_by_expression", repartition_by_node},
      {"to_df", to_df_node},
      {"with_columns_renamed", rename_node},
      {"with_columns", with_columns_node},
      {"hint", hint_node},
      {"unpivot", unpivot_node}};
  const std::string_view kind = relation.which("rel_type");
  if (kind.empty()) return nullptr;
  const Message body = relation[kind];
  if (kind == "join" || kind == "lateral_join") return join_of(translator, body, input_of, kind == "lateral_join");
  if (kind == "set_op") return set_operation_of(body, input_of);
  if (kind == "drop") return drop_from(translator, body, input_of(Translator::part(body, "input")));
  if (kind == "unresolved_table_valued_function")
    return make_relation(
        rel::TableFunction{sql::lower_case(body.text("function_name")), translator.expressions(body, "arguments")});

  const auto found = unary.find(kind);
  if (found == unary.end() || (kind == "aggregate" && body.choice("group_type") == "GROUP_TYPE_PIVOT") ||
      (kind == "sample" && body.flag("deterministic_order")))
    return nullptr;
  // The input comes first, as the node's expressions may name it.
  const RelationPtr input = kind == "project" && !body.has("input") ? make_relation(rel::OneRow{})
                                                                    : input_of(Translator::part(body, "input"));
  return make_relation(found->second(translator, body), {input});
}

}  // namespace sluice::connect
