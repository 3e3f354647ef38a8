// The methods of DataFrame that add a node to its query.
#include <fmt/format.h>

#include <algorithm>

#include "sluice/rdd/ops/sample.hpp"
#include "sluice/sql/api/dataframe.hpp"
#include "sluice/sql/session/session_state.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

namespace rel = syntax::rel;
using SetKind = rel::SetOperation::Kind;
using Spread = node::Repartition::Kind;

DataFrame then(const DataFrame& input, syntax::RelationNode node) {
  return input.derive(syntax::make_relation(std::move(node), {input.relation()}));
}

DataFrame combine(const DataFrame& left, const DataFrame& right, syntax::RelationNode node) {
  return left.derive(syntax::make_relation(std::move(node), {left.relation(), right.relation()}));
}

JoinType join_type(std::string_view how) {
  std::string name = lower_case(how);
  std::erase(name, '_');
  if (name == "inner" || name == "cross") return JoinType::inner;
  if (name == "left" || name == "leftouter") return JoinType::left;
  if (name == "right" || name == "rightouter") return JoinType::right;
  if (name == "full" || name == "fullouter" || name == "outer") return JoinType::full;
  if (name == "semi" || name == "leftsemi") return JoinType::semi;
  if (name == "anti" || name == "leftanti") return JoinType::anti;
  fail("UNSUPPORTED_JOIN_TYPE",
       fmt::format("a join is inner, cross, left, right, full, semi or anti, not \"{}\"", how));
}

}  // namespace

Column DataFrame::operator[](const std::string& name) const {
  Column plain(name);
  const auto* const column = plain.expression()->as<syntax::expr::Column>();
  if (name == "*") return Column(syntax::make_expression(syntax::expr::Star{.frame = analyzed()}));
  if (column == nullptr) return plain;
  (void)select({plain});  // so that a misspelt name fails here
  return Column(syntax::make_expression(syntax::expr::BoundColumn{analyzed(), column->name}));
}

Column DataFrame::column_at(std::size_t position) const {
  const std::vector<Attribute>& output = analyzed()->plan->output;
  if (position >= output.size())
    throw UsageError(fmt::format("the DataFrame has {} column(s), so none at position {}", output.size(), position));
  return Column(syntax::make_expression(syntax::expr::BoundColumn{analyzed(), {output[position].name}, position}));
}

DataFrame DataFrame::select(const Columns& columns) const { return then(*this, rel::Select{expressions_of(columns)}); }

DataFrame DataFrame::select_expr(const Names& expressions) const {
  const std::string zone = session()->config.environment().time_zone;
  Columns parsed;
  parsed.reserve(expressions.size());
  for (const std::string& text : expressions) parsed.push_back(expr(text, zone));
  return select(parsed);
}

DataFrame DataFrame::with_column(const std::string& name, const Column& value) const {
  return with_columns({{name, value}});
}

DataFrame DataFrame::with_columns(const std::vector<std::pair<std::string, Column>>& values) const {
  rel::WithColumns added;
  for (const auto& [name, value] : values) {
    added.names.push_back(name);
    added.values.push_back(value.alias(name).expression()->args[0]);
  }
  return then(*this, std::move(added));
}

DataFrame DataFrame::with_column_renamed(const std::string& from, const std::string& to) const {
  return then(*this, rel::Rename{{from}, {to}});
}

DataFrame DataFrame::drop(const Columns& columns) const { return then(*this, rel::Drop{expressions_of(columns)}); }
DataFrame DataFrame::to_df(const Names& names) const { return then(*this, rel::Rename{{}, names}); }
DataFrame DataFrame::alias(const std::string& name) const { return then(*this, rel::Alias{name}); }

DataFrame DataFrame::filter(const Column& condition) const { return then(*this, rel::Filter{condition.expression()}); }

DataFrame DataFrame::filter(const std::string& condition) const {
  return filter(expr(condition, session()->config.environment().time_zone));
}

DataFrame DataFrame::drop_duplicates(const Names& columns) const { return then(*this, rel::DropDuplicates{columns}); }

DataFrame DataFrame::order_by(const Columns& keys) const {
  return keys.empty() ? *this : then(*this, rel::Sort{sort_orders_of(keys), true, false});
}

DataFrame DataFrame::sort_within_partitions(const Columns& keys) const {
  return keys.empty() ? *this : then(*this, rel::Sort{sort_orders_of(keys), false, false});
}

DataFrame DataFrame::limit(std::int32_t rows) const { return then(*this, rel::Limit{lit(rows).expression()}); }
DataFrame DataFrame::offset(std::int32_t rows) const { return then(*this, rel::Limit{{}, lit(rows).expression()}); }

DataFrame DataFrame::sample(double fraction, std::optional<std::uint64_t> seed, bool with_replacement) const {
  rdd::check_fraction(fraction, with_replacement);
  return then(*this, rel::Sample{0, fraction, with_replacement, seed});
}

std::vector<DataFrame> DataFrame::random_split(const std::vector<double>& weights, std::uint64_t seed) const {
  const std::vector<double> points = rdd::split_points(weights);
  // A row's draw follows from its place, so all the splits must read the very same partitions.
  const DataFrame fixed = DataFrame(session(), analyzed()).persist();
  std::vector<DataFrame> splits;
  splits.reserve(weights.size());
  for (std::size_t i = 0; i < weights.size(); ++i)
    splits.push_back(then(fixed, rel::Sample{points[i], points[i + 1], false, seed}));
  return splits;
}

DataFrame DataFrame::unpivot(const Columns& ids, const Columns& values, const std::string& name_column,
                             const std::string& value_column) const {
  rel::Unpivot node{{}, name_column, {value_column}, true, expressions_of(ids)};
  for (const Column& value : values) node.groups.push_back({{value.expression()}});
  return then(*this, std::move(node));
}

DataFrame DataFrame::join(const DataFrame& right, const Column& condition, std::string_view how) const {
  return combine(*this, right, rel::Join{join_type(how), condition.expression()});
}

DataFrame DataFrame::join(const DataFrame& right, const Names& columns, std::string_view how) const {
  return combine(*this, right, rel::Join{join_type(how), {}, columns});
}

DataFrame DataFrame::hint(std::string_view name) const { return then(*this, rel::Hint{lower_case(name)}); }

DataFrame DataFrame::union_all(const DataFrame& other) const {
  return combine(*this, other, rel::SetOperation{SetKind::unite, true});
}

DataFrame DataFrame::union_by_name(const DataFrame& other, bool allow_missing_columns) const {
  return combine(*this, other, rel::SetOperation{SetKind::unite, true, true, allow_missing_columns});
}

DataFrame DataFrame::intersect(const DataFrame& other) const {
  return combine(*this, other, rel::SetOperation{SetKind::intersect, false});
}

DataFrame DataFrame::intersect_all(const DataFrame& other) const {
  return combine(*this, other, rel::SetOperation{SetKind::intersect, true});
}

DataFrame DataFrame::except(const DataFrame& other) const {
  return combine(*this, other, rel::SetOperation{SetKind::except, false});
}

DataFrame DataFrame::except_all(const DataFrame& other) const {
  return combine(*this, other, rel::SetOperation{SetKind::except, true});
}

DataFrame DataFrame::repartition(Partitions partitions, const Columns& keys) const {
  return then(*this,
              rel::Repartition{keys.empty() ? Spread::even : Spread::hash, partitions.count(), sort_orders_of(keys)});
}

DataFrame DataFrame::repartition(const Columns& keys) const {
  return then(*this, rel::Repartition{keys.empty() ? Spread::even : Spread::hash, {}, sort_orders_of(keys)});
}

DataFrame DataFrame::repartition_by_range(Partitions partitions, const Columns& keys) const {
  if (keys.empty()) throw UsageError("repartition_by_range needs at least one key");
  return then(*this, rel::Repartition{Spread::range, partitions.count(), sort_orders_of(keys)});
}

DataFrame DataFrame::coalesce(Partitions partitions) const {
  return then(*this, rel::Repartition{Spread::coalesce, partitions.count()});
}

}  // namespace sluice::sql
