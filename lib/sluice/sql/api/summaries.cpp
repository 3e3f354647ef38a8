// Grouping, describing, and dealing with missing values.
#include <fmt/format.h>

#include <algorithm>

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

Column is_present(const Field& field) {
  const Column column = column_of(field);
  return field.type.is_float() ? column.is_not_null() && !column.is_nan() : column.is_not_null();
}

/// Changes the chosen columns whose type is of the same kind as `value`.
DataFrame change_columns(const DataFrame& frame, const DataFrame::Names& names, const Operand& value,
                         FunctionRef<Column(const Field&)> change) {
  const Type type = frame.select({value.column()}).schema()[0].type;
  std::vector<std::pair<std::string, Column>> changed;
  for (const Field& field : chosen_fields(frame, names))
    if (field.type == type || (field.type.is_numeric() && type.is_numeric()))
      changed.emplace_back(field.name, change(field));
  return changed.empty() ? frame : frame.with_columns(changed);
}

}  // namespace

GroupedData DataFrame::group_by(Columns keys) const { return {*this, std::move(keys), GroupedData::Kind::plain}; }
GroupedData DataFrame::rollup(Columns keys) const { return {*this, std::move(keys), GroupedData::Kind::rollup}; }
GroupedData DataFrame::cube(Columns keys) const { return {*this, std::move(keys), GroupedData::Kind::cube}; }
DataFrame DataFrame::agg(const Columns& aggregates) const { return group_by({}).agg(aggregates); }
MissingValues DataFrame::na() const { return MissingValues(*this); }

DataFrame GroupedData::agg(const Columns& aggregates) const {
  syntax::Expressions items = expressions_of(keys_);
  if (pivot_) {
    const syntax::rel::Pivot node{
        expressions_of(aggregates), {pivot_->expression()}, expressions_of(pivot_values_), items};
    return frame_.derive(syntax::make_relation(node, {frame_.relation()}));
  }
  syntax::GroupBy group{.has_sets = kind_ != Kind::plain};
  std::vector<syntax::Expressions> units;
  for (const syntax::SortOrder& key : sort_orders_of(keys_)) {
    units.push_back({key.expression});
    if (group.has_sets)
      group.keys.push_back(key.expression);
    else
      group.elements.push_back({{units.back()}});
  }
  if (group.has_sets) group.elements = {kind_ == Kind::cube ? syntax::cube(units) : syntax::rollup(units)};
  for (const Column& aggregate : aggregates) items.push_back(aggregate.expression());
  return frame_.derive(syntax::make_relation(syntax::rel::Select{.items = items, .group_by = group, .ordinals = false},
                                             {frame_.relation()}));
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
  Schema fields = chosen_fields(*this, columns);
  std::erase_if(fields, [](const Field& field) { return !field.type.is_numeric() && !field.type.is(TypeId::string); });
  Columns rows;
  for (const std::string_view statistic : {"count", "mean", "stddev", "min", "max"}) {
    Columns cells{lit(statistic).alias("summary")};
    for (const Field& field : fields) {
      const bool needs_number = field.type.is(TypeId::string) && (statistic == "mean" || statistic == "stddev");
      const Column value = needs_number ? column_of(field).try_cast("double") : column_of(field);
      cells.push_back(call_function(statistic, {value}).cast("string").alias(field.name));
    }
    rows.push_back(call_function("struct", cells));
  }
  return agg({call_function("array", rows).alias("rows")}).select({call_function("inline", {"rows"})});
}

DataFrame MissingValues::drop(std::string_view how, const DataFrame::Names& columns) const {
  const bool any = same_name(how, "any");
  if (!any && !same_name(how, "all")) throw UsageError(fmt::format(R"(na().drop takes "any" or "all", not "{}")", how));
  Column keep = lit(any);
  for (const Field& field : chosen_fields(frame_, columns))
    keep = any ? keep && is_present(field) : keep || is_present(field);
  return frame_.filter(keep);
}

DataFrame MissingValues::drop(int least_present, const DataFrame::Names& columns) const {
  Column present = lit(0);
  for (const Field& field : chosen_fields(frame_, columns)) present = present + is_present(field).cast("int");
  return frame_.filter(present >= least_present);
}

DataFrame MissingValues::fill(const Operand& value, const DataFrame::Names& columns) const {
  return change_columns(frame_, columns, value, [&value](const Field& field) {
    const Column column = field.type.is_float() ? when(is_present(field), column_of(field)) : column_of(field);
    return call_function("coalesce", {column, value.column().cast(field.type)});
  });
}

DataFrame MissingValues::replace(const Operand& from, const Operand& to, const DataFrame::Names& columns) const {
  return change_columns(frame_, columns, from, [&](const Field& field) {
    return when(column_of(field) == from, to.column().cast(field.type)).otherwise(column_of(field));
  });
}

}  // namespace sluice::sql
