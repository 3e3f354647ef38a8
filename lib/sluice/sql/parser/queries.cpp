// SELECT and its clauses, set operations, CTEs and pipes.
#include <fmt/format.h>

#include <algorithm>

#include "sluice/sql/functions/function.hpp"
#include "sluice/sql/parser/grammar.hpp"

namespace sluice::sql::parser {
namespace {

using namespace syntax;

Expressions grouping_set(Cursor& in) {
  if (in.accept("( )")) return {};
  const bool is_list = in.at("(") && in.at_any({",", ")"}, in.beyond()) && !at_query(in, 1);
  return is_list ? in.bracketed_list(expression) : Expressions{expression(in)};
}

bool at_grouping_sets(const Cursor& in) { return in.at_any({"ROLLUP (", "CUBE (", "GROUPING SETS"}); }

/// Adds the keys that it reads to `keys`.
GroupingElement grouping_sets(Cursor& in, Expressions& keys) {
  const Cursor::Level level(in);
  const auto next_set = [&keys](Cursor& list) {
    Expressions set = grouping_set(list);
    keys.insert(keys.end(), set.begin(), set.end());
    return set;
  };
  if (!in.accept("GROUPING SETS")) {
    const Token& kind = in.take();
    const std::vector<Expressions> units = in.bracketed_list(next_set);
    if (std::ranges::any_of(units, &Expressions::empty))
      throw SqlError("_LEGACY_ERROR_TEMP_0051", kind.value + " cannot have an empty set", kind.offset);
    return kind.is("CUBE") ? cube(units) : rollup(units);
  }
  GroupingElement all;
  for (const GroupingElement& part : in.bracketed_list([&](Cursor& list) {
         return at_grouping_sets(list) ? grouping_sets(list, keys) : GroupingElement{{next_set(list)}};
       }))
    all.sets.insert(all.sets.end(), part.sets.begin(), part.sets.end());
  return all;
}

GroupBy group_by(Cursor& in) {
  GroupBy group;
  group.elements = in.list([&group](Cursor& list) {
    if (!at_grouping_sets(list)) return GroupingElement{{{group.keys.emplace_back(expression(list))}}};
    group.has_sets = true;
    return grouping_sets(list, group.keys);
  });
  if (group.has_sets) return group;

  std::vector<Expressions> units;
  units.reserve(group.keys.size());
  for (const ExpressionPtr& key : group.keys) units.push_back({key});
  Expressions named_again;
  if (in.accept("WITH ROLLUP")) return {{rollup(units)}, true, group.keys};
  if (in.accept("WITH CUBE")) return {{cube(units)}, true, group.keys};
  if (in.at("GROUPING SETS")) return {{grouping_sets(in, named_again)}, true, group.keys};
  return {group.elements};
}

struct SelectClause {
  rel::Select select;
  std::vector<rel::Hint> hints;
  std::size_t start;

  [[nodiscard]] RelationPtr over(const RelationPtr& input) const {
    RelationPtr relation = make_relation(select, {input}, start);
    for (auto hint = hints.rbegin(); hint != hints.rend(); ++hint) relation = make_relation(*hint, {relation}, start);
    return relation;
  }
};

SelectClause select_clause(Cursor& in) {
  SelectClause clause{{}, {}, in.offset()};
  in.expect("SELECT");
  while (in.accept("/*+")) {
    do {
      rel::Hint& hint = clause.hints.emplace_back(rel::Hint{lower_case(in.identifier())});
      if (in.at("(")) hint.parameters = in.bracketed_list(primary_expression);
    } while (in.accept(",") || !in.accept("*/"));
  }
  if (in.at("TRANSFORM (") && in.at_any({"USING", "ROW FORMAT"}, in.beyond(1))) in.refuse("SELECT TRANSFORM");
  if (in.at_any({"DISTINCT", "ALL"}) && !in.at_end(1) && !in.at_any({",", ".", "FROM", "AS"}, 1))
    clause.select.distinct = in.take().is("DISTINCT");
  do {
    const bool is_table = in.at("(", 1) || (in.peek(1).is_name() && !in.at_any({"FROM", "AS"}, 1));
    if (!clause.select.items.empty() && in.at("FROM") && is_table)
      in.fail("TRAILING_COMMA_IN_SELECT", "there is a comma before FROM");
    clause.select.items.push_back(named_expression(in));
  } while (in.accept(","));
  return clause;
}

RelationPtr filtered(Cursor& in, const RelationPtr& input) {
  const std::size_t start = in.offset();
  return in.accept("WHERE") ? make_relation(rel::Filter{expression(in)}, {input}, start) : input;
}

/// `from` is there if FROM came before SELECT.
RelationPtr select(Cursor& in, RelationPtr from = nullptr) {
  SelectClause clause = select_clause(in);
  if (!from) from = in.accept("FROM") ? from_clause(in) : make_relation(rel::OneRow{}, {}, clause.start);
  from = filtered(in, lateral_views(in, from));
  if (in.accept("GROUP BY")) clause.select.group_by = group_by(in);
  if (in.accept("HAVING")) clause.select.having = expression(in);
  if (at_window_clause(in)) window_clause(in);
  return clause.over(from);
}

RelationPtr primary_query(Cursor& in) {
  const std::size_t start = in.offset();
  if (in.at("SELECT")) return select(in);
  if (in.at("(")) return bracketed_query(in);
  if (in.accept("VALUES")) return inline_table(in);
  if (in.accept("TABLE")) return make_relation(rel::Table{in.name()}, {}, start);
  if (!in.accept("FROM")) in.fail_syntax();
  const RelationPtr from = from_clause(in);
  if (in.at("INSERT")) in.refuse("FROM ... INSERT");
  return in.at("SELECT") ? select(in, from) : from;
}

bool at_set_operator(const Cursor& in) { return in.at_any({"UNION", "EXCEPT", "MINUS", "INTERSECT"}); }

rel::SetOperation set_operator(Cursor& in) {
  using Kind = rel::SetOperation::Kind;
  const Token& word = in.take();
  return {.kind = word.is("UNION")       ? Kind::unite
                  : word.is("INTERSECT") ? Kind::intersect
                                         : Kind::except,
          .all = !in.accept("DISTINCT") && in.accept("ALL")};
}

RelationPtr intersections(Cursor& in) {
  RelationPtr left = primary_query(in);
  for (std::size_t start = in.offset(); in.at("INTERSECT"); start = in.offset()) {
    const rel::SetOperation operation = set_operator(in);
    left = make_relation(operation, {left, primary_query(in)}, start);
  }
  return left;
}

RelationPtr set_operations(Cursor& in) {
  RelationPtr left = intersections(in);
  while (at_set_operator(in)) {
    const std::size_t start = in.offset();
    const rel::SetOperation operation = set_operator(in);
    std::vector<RelationPtr> inputs{left, intersections(in)};
    while (operation.kind == rel::SetOperation::Kind::unite && in.at("UNION") && in.at("ALL", 1) == operation.all) {
      set_operator(in);
      inputs.push_back(intersections(in));
    }
    left = make_relation(operation, std::move(inputs), start);
  }
  return left;
}

std::vector<SortOrder> plain_keys(Cursor& in) {
  return in.list([](Cursor& list) { return SortOrder{expression(list)}; });
}

/// ORDER BY and its kin, LIMIT and OFFSET.
RelationPtr organized(Cursor& in, RelationPtr input) {
  std::size_t start = in.offset();
  const auto add = [&](RelationNode node) { input = make_relation(std::move(node), {input}, start); };
  const auto distribute = [&](const std::vector<SortOrder>& keys) {
    add(rel::Repartition{node::Repartition::Kind::hash, {}, keys});
  };
  if (in.accept("ORDER BY")) {
    add(rel::Sort{in.list(sort_order)});
  } else if (in.accept("CLUSTER BY")) {
    const std::vector<SortOrder> keys = plain_keys(in);
    distribute(keys);
    add(rel::Sort{keys, false});
  } else {
    if (in.accept("DISTRIBUTE BY")) distribute(plain_keys(in));
    if (in.accept("SORT BY")) add(rel::Sort{in.list(sort_order), false});
  }
  if (in.at_any({"CLUSTER BY", "DISTRIBUTE BY", "SORT BY"}))
    in.fail("UNSUPPORTED_FEATURE.COMBINATION_QUERY_RESULT_CLAUSES", "this cannot follow the clause before it");
  if (at_window_clause(in)) window_clause(in);

  start = in.offset();
  rel::Limit limit;
  if (in.accept("LIMIT") && !in.accept("ALL")) limit.count = expression(in);
  if (in.accept("OFFSET")) limit.offset = expression(in);
  if (limit.count || limit.offset) add(limit);
  return input;
}

bool aggregates(const ExpressionPtr& value) {
  const auto* const call = value->as<expr::Call>();
  const Function* const function = call != nullptr && !call->over ? find_function(call->name) : nullptr;
  return (function != nullptr && function->kind == Function::Kind::aggregate) ||
         std::ranges::any_of(value->args, aggregates);
}

const Expressions& without_aggregates(const Expressions& items) {
  if (const auto found = std::ranges::find_if(items, aggregates); found != items.end())
    throw SqlError("PIPE_OPERATOR_CONTAINS_AGGREGATE_FUNCTION", "aggregate with |> AGGREGATE", (*found)->offset);
  return items;
}

rel::Select pipe_aggregate(Cursor& in) {
  rel::Select made{in.at("GROUP BY") ? Expressions() : in.list(named_expression), GroupBy()};
  if (const auto plain = std::ranges::find_if_not(made.items, aggregates); plain != made.items.end())
    throw SqlError("PIPE_OPERATOR_AGGREGATE_EXPRESSION_CONTAINS_NO_AGGREGATE_FUNCTION",
                   "this calls no aggregate function; keys go after GROUP BY", (*plain)->offset);
  if (!in.accept("GROUP BY")) return made;
  if (at_grouping_sets(in) || in.at("ALL")) in.refuse("this kind of GROUP BY in |> AGGREGATE");
  const Expressions keys = in.list(named_expression);
  for (const ExpressionPtr& key : keys) {
    const auto* const literal = key->as<expr::Literal>();
    if (literal != nullptr && literal->type.is(TypeId::int32)) in.refuse("grouping by position in |> AGGREGATE");
    made.group_by->elements.push_back({{{key->as<expr::Alias>() != nullptr ? key->args[0] : key}}});
  }
  made.items.insert(made.items.begin(), keys.begin(), keys.end());
  made.ordinals = false;
  return made;
}

RelationPtr pipe_operator(Cursor& in, RelationPtr input) {
  const std::size_t start = in.offset();
  const auto add = [&](RelationNode node) { return input = make_relation(std::move(node), {input}, start); };
  // An operator sees only the columns that the one before it gives, unlike a clause of a SELECT.
  if (const auto* const last = input->as<rel::Select>();
      last != nullptr && (last->group_by || last->items[0]->as<expr::Star>() == nullptr))
    add(rel::Alias{});

  if (in.at("SELECT")) {
    const SelectClause clause = select_clause(in);
    without_aggregates(clause.select.items);
    if (at_window_clause(in)) window_clause(in);
    return clause.over(input);
  }
  if (in.accept("EXTEND")) {
    Expressions items = in.list(named_expression);
    items.insert(items.begin(), make_expression(expr::Star{}, {}, start));
    return add(rel::Select{without_aggregates(items)});
  }
  if (in.accept("SET")) {
    do {
      const std::string name = in.identifier();
      in.expect("=");
      add(rel::WithColumns{{name}, without_aggregates({expression(in)}), true});
    } while (in.accept(","));
    return input;
  }
  if (in.accept("DROP")) {
    const auto column = [start](Cursor& list) { return make_expression(expr::Column{{list.identifier()}}, {}, start); };
    return add(rel::Drop{in.list(column), true});
  }
  if (in.accept("AS")) return add(rel::Alias{in.identifier()});
  if (in.accept("AGGREGATE")) return add(pipe_aggregate(in));
  if (at_set_operator(in)) {
    const rel::SetOperation operation = set_operator(in);
    return make_relation(operation, {input, primary_query(in)}, start);
  }
  if (in.at("WHERE")) return filtered(in, input);
  if (in.at("TABLESAMPLE")) return sampled(in, input);
  if (RelationPtr extension = extension_if_any(in, input)) return extension;
  input = organized(in, input);
  if (in.offset() == start) in.fail_syntax("a pipe operator");
  return input;
}

rel::CommonTable common_table(Cursor& in) {
  rel::CommonTable table{in.identifier(), {}, {}};
  if (in.at("(") && !at_query(in, 1)) table.columns = in.identifier_list();
  if (in.accept("MAX RECURSION LEVEL")) table.most_levels = in.whole_number();
  in.accept("AS");
  table.query = bracketed_query(in);
  return table;
}

}  // namespace

bool at_query(const Cursor& in, std::size_t ahead) {
  if (in.at("(", ahead)) {
    return at_query(in, ahead + 1) && in.at_any({")", "UNION", "INTERSECT", "EXCEPT", "MINUS", "ORDER BY", "SORT BY",
                                                 "CLUSTER BY", "DISTRIBUTE BY", "LIMIT", "OFFSET", "|>"},
                                                in.beyond(ahead));
  }
  return in.at_any({"SELECT", "WITH", "VALUES", "FROM", "TABLE"}, ahead) && !in.at_end(ahead + 1) &&
         !in.at_any({")", ",", ".", "[", "=", "AS", "IS"}, ahead + 1);
}

bool at_clause(const Cursor& in) {
  if (in.at_any({"FROM", "WHERE"})) return true;
  if (in.at_end(1) || in.at_any({",", ")"}, 1)) return false;
  if (at_set_operator(in)) return true;
  if (in.at("FROM", 1)) return false;
  return at_window_clause(in) ||
         in.at_any({"GROUP BY", "HAVING", "ORDER BY", "SORT BY", "CLUSTER BY", "DISTRIBUTE BY", "LIMIT", "OFFSET",
                    "LATERAL VIEW", "PIVOT (", "UNPIVOT", "TABLESAMPLE (", "SELECT", "INSERT", "FOR"});
}

rel::With common_tables(Cursor& in) {
  const std::size_t start = in.offset();
  in.expect("WITH");
  const bool recursive = !in.at_any({"AS", "("}, 1) && in.accept("RECURSIVE");
  rel::With with{in.list(common_table), recursive};
  Names names;
  names.reserve(with.tables.size());
  for (const rel::CommonTable& table : with.tables) names.push_back(lower_case(table.name));
  std::ranges::sort(names);
  if (const auto twice = std::ranges::adjacent_find(names); twice != names.end())
    throw SqlError("DUPLICATED_CTE_NAMES", fmt::format("WITH defines `{}` twice", *twice), start);
  return with;
}

RelationPtr query(Cursor& in) {
  const Cursor::Level level(in);
  const std::size_t start = in.offset();
  auto with = in.at("WITH") ? std::optional(common_tables(in)) : std::nullopt;
  RelationPtr body = organized(in, set_operations(in));
  while (in.accept("|>")) body = pipe_operator(in, body);
  return with ? make_relation(std::move(*with), {body}, start) : body;
}

RelationPtr bracketed_query(Cursor& in) {
  in.expect("(");
  RelationPtr inner = query(in);
  in.expect(")");
  return inner;
}

}  // namespace sluice::sql::parser
