// Grouping and describing.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "sluice/sql/api/dataframe.hpp"
#include "sluice/sql/parser/lexer.hpp"
#include "sluice/sql/session/commands.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

constexpr std::int32_t kMostPivotValues = 10'000;

Column column_of(const Field& field) { return col(quote_name(field.name)); }

Schema chosen_fields(const DataFrame& frame, const DataFrame::Names& names) {
  Schema schema = frame.schema();
  if (names.empty()) return schema;
  Schema chosen;
  for (const std::string& name : names) chosen.push_back(schema[position_in(schema, name)]);
  return chosen;
}

Columns distinct_values(const DataFrame& frame, const Column& column) {
  const DataFrame values = frame.select({column.alias("value")}).distinct().order_by({"value"});
  Columns found;
  for (const Batch& batch : values.limit(kMostPivotValues + 1).collect_batches())
    for (std::size_t row = 0; row < batch.rows; ++row)
      found.push_back(lit({batch.columns[0]->type, value_at(*batch.columns[0], row)}));
  if (found.size() > kMostPivotValues)
    refuse(fmt::format("a pivot on over {} distinct values, unless they are listed", kMostPivotValues));
  return found;
}

/// Of "75%", 0.75.
std::optional<double> percentile_named(const std::string& statistic) {
  if (!statistic.ends_with('%')) return {};
  double percent = 0;
  const char* const end = &statistic.back();
  const auto [stop, error] = std::from_chars(statistic.data(), end, percent);
  if (error != std::errc() || stop != end || !(percent >= 0 && percent <= 100))
    fail("INVALID_PARAMETER_VALUE.PERCENTILE", fmt::format("\"{}\" is no percentile from 0% to 100%", statistic));
  return percent / 100;
}

/// The percentiles of a column all come from one sketch, as equal aggregates are computed once.
Columns statistics_of(const Column& column, const Type& type, const DataFrame::Names& statistics) {
  const Column number = type.is(TypeId::string) ? column.try_cast("double") : column;
  Columns fractions;
  for (const std::string& statistic : statistics)
    if (const std::optional<double> fraction = percentile_named(statistic)) fractions.push_back(lit(*fraction));
  Columns values;
  std::int32_t percentiles = 0;
  for (const std::string& statistic : statistics) {
    const std::string name = lower_case(statistic);
    if (name.ends_with('%'))
      values.push_back(call_function("percentile_approx", {number, call_function("array", fractions)})[percentiles++]);
    else if (name == "mean" || name == "stddev")
      values.push_back(call_function(name, {number}));
    else if (name == "count" || name == "min" || name == "max" || name == "approx_count_distinct")
      values.push_back(call_function(name, {column}));
    else if (name == "count_distinct")
      values.push_back(call_function("count", {column}).distinct());
    else
      fail("UNRECOGNIZED_STATISTIC", fmt::format("summary has no statistic \"{}\"", statistic));
  }
  return values;
}

}  // namespace

GroupedData DataFrame::group_by(Columns keys) const { return {*this, std::move(keys), GroupedData::Kind::plain}; }
GroupedData DataFrame::rollup(Columns keys) const { return {*this, std::move(keys), GroupedData::Kind::rollup}; }
GroupedData DataFrame::cube(Columns keys) const { return {*this, std::move(keys), GroupedData::Kind::cube}; }
DataFrame DataFrame::agg(const Columns& aggregates) const { return group_by({}).agg(aggregates); }

DataFrame GroupedData::agg(const Columns& aggregates) const {
  const syntax::Expressions items = expressions_of(keys_);
  if (pivot_) {
    const syntax::rel::Pivot node{
        expressions_of(aggregates), {pivot_->expression()}, expressions_of(pivot_values_), items};
    return frame_.derive(syntax::make_relation(node, {frame_.relation()}));
  }
  std::vector<syntax::Expressions> units;
  for (const syntax::ExpressionPtr& key : items) units.push_back({syntax::without_alias(key)});
  std::optional<syntax::GroupingElement> sets;
  if (kind_ != Kind::plain) sets = kind_ == Kind::cube ? syntax::cube(units) : syntax::rollup(units);
  return frame_.derive(
      syntax::make_relation(syntax::aggregation(items, expressions_of(aggregates), sets), {frame_.relation()}));
}

DataFrame GroupedData::count() const { return agg({call_function("count", {lit(1)}).alias("count")}); }

DataFrame GroupedData::of_each(std::string_view function, const DataFrame::Names& columns) const {
  Columns aggregates;
  for (const Field& field : chosen_fields(frame_, columns))
    if (!columns.empty() || field.type.is_numeric()) aggregates.push_back(call_function(function, {column_of(field)}));
  return agg(aggregates);
}

GroupedData GroupedData::pivot(const Column& column, const std::vector<Operand>& values) const {
  if (pivot_ || kind_ != Kind::plain) fail("UNSUPPORTED_FEATURE.PIVOT_AFTER_GROUP_BY", "pivot must follow group_by");
  GroupedData pivoted = *this;
  pivoted.pivot_ = column;
  if (values.empty()) pivoted.pivot_values_ = distinct_values(frame_, column);
  for (const Operand& value : values) pivoted.pivot_values_.push_back(value.column());
  return pivoted;
}

DataFrame DataFrame::describe(const Names& columns) const {
  const DataFrame chosen = columns.empty() ? *this : select({columns.begin(), columns.end()});
  return chosen.summary({"count", "mean", "stddev", "min", "max"});
}

DataFrame DataFrame::summary(Names statistics) const {
  if (statistics.empty()) statistics = {"count", "mean", "stddev", "min", "25%", "50%", "75%", "max"};
  std::vector<Columns> cells;
  for (const std::string& statistic : statistics)
    cells.push_back({when(lit(true), statistic).alias("summary")});  // nullable, as in Spark
  const Schema fields = schema();
  for (std::size_t position = 0; position < fields.size(); ++position) {
    const Field& field = fields[position];
    if (!field.type.is_numeric() && !field.type.is(TypeId::string)) continue;
    const Columns values = statistics_of(column_at(position), field.type, statistics);
    for (std::size_t row = 0; row < cells.size(); ++row)
      cells[row].push_back(values[row].cast("string").alias(field.name));
  }
  Columns rows;
  for (const Columns& row : cells) rows.push_back(call_function("struct", row));
  return agg({call_function("array", rows).alias("rows")}).select({call_function("inline", {"rows"})});
}

}  // namespace sluice::sql
