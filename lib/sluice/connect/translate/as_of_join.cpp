// Joins each row on the left with the row on the right that is nearest to it in some column.
#include <fmt/format.h>

#include "sluice/connect/translate/translator.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::connect {

// It is a lateral join with the first of the candidates, in the order of their distance.
sql::DataFrame as_of_frame(Translator& translator, Message join) {
  namespace rel = sql::syntax::rel;
  using sql::Column;
  const sql::DataFrame left = translator.frame(Translator::part(join, "left"));
  const sql::DataFrame right = translator.frame(Translator::part(join, "right"));
  const auto column = [&](std::string_view field) {
    return Column(translator.expression(Translator::part(join, field)));
  };
  const Column own = column("left_as_of");
  const Column other = column("right_as_of");

  const std::string direction = sql::lower_case(join.text("direction"));
  if (direction != "backward" && direction != "forward" && direction != "nearest")
    sql::fail("AS_OF_JOIN.UNSUPPORTED_DIRECTION",
              fmt::format("an as-of join looks backward, forward or for the nearest, and not \"{}\"", direction));
  std::string how = sql::lower_case(join.text("join_type"));
  std::erase(how, '_');
  if (how != "inner" && how != "left" && how != "leftouter")
    sql::fail("UNSUPPORTED_JOIN_TYPE", fmt::format("an as-of join is inner or left, not \"{}\"", how));

  const bool exact = join.flag("allow_exact_matches");
  const auto precedes = [exact](const Column& a, const Column& b) { return exact ? a <= b : a < b; };
  Column condition = direction == "backward"  ? precedes(other, own)
                     : direction == "forward" ? precedes(own, other)
                                              : precedes(other, own) || precedes(own, other);
  if (join.has("tolerance"))
    condition = condition && precedes(own - column("tolerance"), other) && precedes(other, own + column("tolerance"));
  if (join.has("join_expr")) condition = condition && column("join_expr");
  for (const std::string& name : join.texts("using_columns")) condition = condition && left[name] == right[name];
  (void)left.join(right, condition);  // so that a name on both sides is ambiguous, and not the right one's

  const std::string distance = "as-of distance";
  const Column gap = sql::when(own > other, own - other).otherwise(other - own);
  sql::syntax::RelationPtr nearest = right.relation();
  for (const sql::syntax::RelationNode& step : std::initializer_list<sql::syntax::RelationNode>{
           rel::Filter{condition.expression()}, rel::WithColumns{{distance}, {gap.expression()}},
           rel::Sort{{Column(distance).sort_order()}}, rel::Limit{sql::lit(1).expression()},
           rel::Drop{{Column(distance).expression()}}})
    nearest = sql::syntax::make_relation(step, {nearest});
  const rel::Join lateral{.type = how == "inner" ? sql::JoinType::inner : sql::JoinType::left, .lateral = true};
  return left.derive(sql::syntax::make_relation(lateral, {left.relation(), nearest}));
}

}  // namespace sluice::connect
