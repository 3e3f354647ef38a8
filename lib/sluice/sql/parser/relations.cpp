// What FROM reads: tables, joins, samples, lateral views, pivots and unpivots.
#include <fmt/format.h>

#include "sluice/sql/parser/grammar.hpp"

namespace sluice::sql::parser {
namespace {

using namespace syntax;

/// These are the only words that cannot name a table.
bool at_reserved_word(const Cursor& in) {
  return in.at_any({"ANTI", "CROSS", "EXCEPT", "FULL", "INNER", "INTERSECT", "JOIN", "LATERAL", "LEFT", "MINUS",
                    "NATURAL", "ON", "RIGHT", "SEMI", "UNION", "USING"});
}

bool at_implicit_alias(const Cursor& in) { return in.peek().is_name() && !at_reserved_word(in) && !at_clause(in); }

RelationPtr aliased(Cursor& in, RelationPtr input, bool always = false) {
  const std::size_t start = in.offset();
  rel::Alias alias;
  if (in.accept("AS") || at_implicit_alias(in)) {
    if (at_reserved_word(in)) in.fail_syntax("an alias");
    alias.name = in.identifier();
    if (in.at("(")) alias.columns = in.identifier_list();
  } else if (!always) {
    return input;
  }
  return make_relation(std::move(alias), {std::move(input)}, start);
}

RelationPtr extended(Cursor& in, RelationPtr relation) {
  while (RelationPtr next = extension_if_any(in, relation)) relation = std::move(next);
  return relation;
}

/// Whether it is (VALUES ... JOIN ...), which starts as a query would.
bool at_joined_values(const Cursor& in) {
  if (!in.at("( VALUES")) return false;
  for (std::size_t ahead = 1; !in.at_end(ahead) && !in.at_any({")", "SELECT", "|>"}, ahead); ahead = in.beyond(ahead))
    if (in.at("JOIN", ahead)) return true;
  return false;
}

RelationPtr primary_relation(Cursor& in, bool lateral) {
  const Cursor::Level level(in);
  const std::size_t start = in.offset();
  if (in.at("(") && at_query(in, 1) && !at_joined_values(in))
    return aliased(in, sampled(in, bracketed_query(in)), true);
  if (lateral && !(in.peek().is_name() && !in.at("VALUES") && in.at("(", 1)))
    in.fail("INVALID_SQL_SYNTAX.LATERAL_WITHOUT_SUBQUERY_OR_TABLE_VALUED_FUNC",
            "LATERAL takes a subquery or a table function");
  if (in.accept("(")) {
    const RelationPtr inner = extended(in, primary_relation(in, in.accept("LATERAL")));
    in.expect(")");
    return aliased(in, sampled(in, inner));
  }
  if (in.at("VALUES") && at_query(in) && in.accept("VALUES")) return inline_table(in);
  if (in.at("STREAM (")) in.refuse("STREAM");
  if (!in.peek().is_name()) in.fail_syntax("a table");

  Name name = in.name();
  if (in.at("-")) in.fail("INVALID_IDENTIFIER", "a name with a hyphen needs backquotes");
  if (in.at("(")) {
    if (name.size() > 1)
      in.fail("INVALID_SQL_SYNTAX.INVALID_TABLE_VALUED_FUNC_NAME", "a table function cannot be in a database");
    return aliased(in, make_relation(rel::TableFunction{lower_case(name[0]), arguments(in)}, {}, start));
  }
  if (in.at_any({"VERSION AS OF", "TIMESTAMP AS OF", "FOR VERSION", "FOR TIMESTAMP", "FOR SYSTEM_TIME"}))
    in.refuse("time travel");
  if (in.at("WITH (")) in.refuse("a table with options");
  return aliased(in, sampled(in, make_relation(rel::Table{std::move(name)}, {}, start)));
}

std::optional<JoinType> join_type_if_any(Cursor& in) {
  if (in.accept_any({"JOIN", "INNER JOIN", "CROSS JOIN"})) return JoinType::inner;
  if (in.accept_any({"LEFT JOIN", "LEFT OUTER JOIN"})) return JoinType::left;
  if (in.accept_any({"RIGHT JOIN", "RIGHT OUTER JOIN"})) return JoinType::right;
  if (in.accept_any({"FULL JOIN", "FULL OUTER JOIN"})) return JoinType::full;
  if (in.accept_any({"SEMI JOIN", "LEFT SEMI JOIN"})) return JoinType::semi;
  if (in.accept_any({"ANTI JOIN", "LEFT ANTI JOIN"})) return JoinType::anti;
  return std::nullopt;
}

RelationPtr join_if_any(Cursor& in, const RelationPtr& left) {
  const std::size_t start = in.offset();
  rel::Join join{.natural = in.accept("NATURAL")};
  if (join.natural && in.at("CROSS")) in.fail("INCOMPATIBLE_JOIN_TYPES", "a CROSS join cannot be NATURAL");
  const auto type = join_type_if_any(in);
  if (!type && join.natural) in.fail_syntax("JOIN");
  if (!type) return nullptr;
  join.type = *type;
  join.lateral = in.accept("LATERAL");
  if (join.lateral && join.natural) in.fail("INCOMPATIBLE_JOIN_TYPES", "a LATERAL join cannot be NATURAL");
  if (join.lateral && join.type != JoinType::inner && join.type != JoinType::left)
    in.fail("INVALID_LATERAL_JOIN_TYPE", "a LATERAL join must be INNER, CROSS or LEFT");
  const RelationPtr right = primary_relation(in, join.lateral);
  if (!join.natural && in.accept("ON")) {
    join.condition = expression(in);
  } else if (!join.natural && in.at("USING (")) {
    if (join.lateral) in.fail("UNSUPPORTED_FEATURE.LATERAL_JOIN_USING", "a LATERAL join cannot have USING");
    in.take();
    join.using_columns = in.identifier_list();
  }
  return make_relation(std::move(join), {left, right}, start);
}

ExpressionPtr column(Cursor& in) {
  const std::size_t start = in.offset();
  return make_expression(expr::Column{in.name()}, {}, start);
}

rel::Pivot pivot(Cursor& in) {
  rel::Pivot made;
  made.aggregates = in.list(named_expression);
  in.expect("FOR");
  made.columns = in.at("(") ? in.bracketed_list(column) : Expressions{column(in)};
  in.expect("IN");
  made.values = in.bracketed_list(named_expression);
  in.expect(")");
  return made;
}

rel::Unpivot unpivot(Cursor& in) {
  rel::Unpivot made;
  made.include_nulls = !in.accept("EXCLUDE NULLS") && in.accept("INCLUDE NULLS");
  in.expect("(");
  const bool several = in.at("(");
  made.value_columns = several ? in.identifier_list() : Names{in.identifier()};
  in.expect("FOR");
  made.name_column = in.identifier();
  in.expect("IN");
  made.groups = in.bracketed_list([several](Cursor& list) {
    rel::UnpivotGroup group{several ? list.bracketed_list(column) : Expressions{column(list)}};
    if (list.accept("AS") || list.peek().is_name()) group.alias = list.identifier();
    return group;
  });
  in.expect(")");
  return made;
}

double sampled_fraction(Cursor& in) {
  if (in.accept("BUCKET")) {
    const double buckets = in.whole_number();
    in.expect("OUT OF");
    const double all = in.whole_number();
    if (in.at("ON")) in.refuse("TABLESAMPLE (BUCKET ... ON ...)");
    return buckets / all;
  }
  const double percent = real_number(in);
  in.expect("PERCENT");
  return percent / 100;
}

}  // namespace

RelationPtr sampled(Cursor& in, RelationPtr input) {
  const std::size_t start = in.offset();
  if (!in.accept("TABLESAMPLE (")) return input;
  if (!in.at("BUCKET") && !in.at("PERCENT", in.at("-") ? 2 : 1)) {
    const rel::Limit limit{expression(in)};
    in.expect("ROWS )");
    return make_relation(limit, {std::move(input)}, start);
  }
  rel::Sample sample{.high = sampled_fraction(in)};
  if (!(sample.high >= 0 && sample.high <= 1))
    in.fail("_LEGACY_ERROR_TEMP_0064", fmt::format("the sampled fraction {} is not from 0 to 1", sample.high));
  in.expect(")");
  if (in.accept("REPEATABLE (")) {
    sample.seed = in.whole_number();
    in.expect(")");
  }
  return make_relation(sample, {std::move(input)}, start);
}

RelationPtr extension_if_any(Cursor& in, const RelationPtr& input) {
  const std::size_t start = in.offset();
  if (in.accept("PIVOT (")) return make_relation(pivot(in), {input}, start);
  if (in.accept("UNPIVOT")) return aliased(in, make_relation(unpivot(in), {input}, start));
  return join_if_any(in, input);
}

RelationPtr inline_table(Cursor& in) {
  const std::size_t start = in.offset();
  rel::Values values{in.list([](Cursor& rows) {
    ExpressionPtr row = expression(rows);
    const auto* const function = row->as<expr::Call>();
    Expressions cells = function != nullptr && function->name == "struct" ? row->args : Expressions{row};
    for (ExpressionPtr& cell : cells)
      if (cell->as<expr::Alias>() != nullptr) cell = ExpressionPtr(cell->args[0]);
    return cells;
  })};
  return aliased(in, make_relation(std::move(values), {}, start));
}

RelationPtr lateral_views(Cursor& in, RelationPtr input) {
  for (std::size_t start = in.offset(); in.accept("LATERAL VIEW"); start = in.offset()) {
    rel::LateralView view{.generator = {}, .outer = in.accept("OUTER")};
    const std::string function = lower_case(in.identifier());
    view.generator = call(function, arguments(in), start);
    // Spark takes even AS for the alias if nothing else is there.
    view.alias = in.identifier();
    if (in.accept("AS") || at_implicit_alias(in))
      view.columns = in.list([](Cursor& list) { return list.identifier(); });
    input = make_relation(std::move(view), {input}, start);
  }
  return input;
}

RelationPtr from_clause(Cursor& in) {
  // As in Spark, a comma binds no more loosely than JOIN.
  RelationPtr from;
  do {
    const std::size_t start = in.offset();
    const bool lateral = in.accept("LATERAL");
    const RelationPtr next = primary_relation(in, lateral);
    from = extended(in, from ? make_relation(rel::Join{.lateral = lateral}, {from, next}, start) : next);
  } while (in.accept(","));
  from = lateral_views(in, from);
  if (in.at_any({"PIVOT (", "UNPIVOT"}))
    in.fail("NOT_ALLOWED_IN_FROM.LATERAL_WITH_" + in.peek().value, "this cannot follow a LATERAL VIEW");
  return from;
}

}  // namespace sluice::sql::parser
