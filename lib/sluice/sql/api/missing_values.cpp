// Dropping, filling and replacing values. Columns are taken by position, as a join may leave several with one name.
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "sluice/sql/api/dataframe.hpp"
#include "sluice/sql/plan/syntax.hpp"
#include "sluice/sql/session/commands.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

/// The name may have backquotes or not.
bool is_named(const Field& field, const std::string& name) {
  return name == "*" || same_name(field.name, name) || same_name('`' + field.name + '`', name);
}

bool is_among(const Field& field, const DataFrame::Names& names) {
  return names.empty() ||
         std::ranges::any_of(names, [&field](const std::string& name) { return is_named(field, name); });
}

bool has_named(const Schema& schema, const std::string& name) {
  return std::ranges::any_of(schema, [&name](const Field& field) { return is_named(field, name); });
}

Column is_present(const Column& column, const Type& type) {
  return type.is_float() ? column.is_not_null() && !column.is_nan() : column.is_not_null();
}

/// A name may also be qualified, or reach into a struct.
Columns presences_of(const DataFrame& frame, const DataFrame::Names& names) {
  const Schema schema = frame.schema();
  Columns present;
  for (std::size_t position = 0; position < schema.size(); ++position)
    if (is_among(schema[position], names))
      present.push_back(is_present(frame.column_at(position), schema[position].type));
  for (const std::string& name : names)
    if (!has_named(schema, name)) present.push_back(is_present(name, frame.select({name}).schema().at(0).type));
  return present;
}

/// `change` gives nothing to leave a column as it is.
DataFrame change_columns(const DataFrame& frame, const DataFrame::Names& names,
                         FunctionRef<std::optional<Column>(const Column&, const Field&)> change) {
  const Schema schema = frame.schema();
  for (const std::string& name : names)
    if (!has_named(schema, name)) (void)position_in(schema, name);  // it throws, with a suggestion
  Columns columns;
  for (const Field& field : schema) {
    const Column column = frame.column_at(columns.size());
    const std::optional<Column> changed = is_among(field, names) ? change(column, field) : std::nullopt;
    columns.push_back(changed ? changed->alias(field.name) : column);
  }
  return frame.select(columns);
}

Type type_in(const DataFrame& frame, const Operand& value) { return frame.select({value.column()}).schema()[0].type; }
bool is_same_kind(const Type& a, const Type& b) { return a == b || (a.is_numeric() && b.is_numeric()); }

Column filled(const Column& column, const Type& type, const Operand& value) {
  const Column known = type.is_float() ? when(is_present(column, type), column) : column;
  return call_function("coalesce", {known, value.column().cast(type)});
}

}  // namespace

MissingValues DataFrame::na() const { return MissingValues(*this); }

DataFrame MissingValues::drop(std::string_view how, const DataFrame::Names& columns) const {
  const bool any = same_name(how, "any");
  if (!any && !same_name(how, "all")) throw UsageError(fmt::format(R"(na().drop takes "any" or "all", not "{}")", how));
  Column keep = lit(any);
  for (const Column& present : presences_of(frame_, columns)) keep = any ? keep && present : keep || present;
  return frame_.filter(keep);
}

DataFrame MissingValues::drop(int least_present, const DataFrame::Names& columns) const {
  if (least_present == 1) return drop("all", columns);
  Columns counts{lit(0)};
  for (const Column& present : presences_of(frame_, columns)) counts.push_back(present.cast("int"));
  // In pairs, so that the sum of many columns is no high tree.
  for (std::size_t first = 0; first + 1 < counts.size(); first += 2)
    counts.push_back(counts[first] + counts[first + 1]);
  return frame_.filter(counts.back() >= least_present);
}

DataFrame MissingValues::fill(const Operand& value, const DataFrame::Names& columns) const {
  const Type type = type_in(frame_, value);
  return change_columns(frame_, columns, [&](const Column& column, const Field& field) -> std::optional<Column> {
    if (!is_same_kind(field.type, type)) return {};
    return filled(column, field.type, value);
  });
}

DataFrame MissingValues::fill_each(const std::vector<std::pair<std::string, Operand>>& values) const {
  const DataFrame::Names names(std::from_range, values | std::views::keys);
  return change_columns(frame_, names, [&values](const Column& column, const Field& field) -> std::optional<Column> {
    for (const auto& [name, value] : values)
      if (is_named(field, name)) return filled(column, field.type, value);
    return {};
  });
}

DataFrame MissingValues::replace(const Operand& from, const Operand& to, const DataFrame::Names& columns) const {
  return replace_each({{from, to}}, columns);
}

DataFrame MissingValues::replace_each(const std::vector<std::pair<Operand, Operand>>& replacements,
                                      const DataFrame::Names& columns) const {
  if (replacements.empty()) return frame_.select({"*"});
  const Type type = type_in(frame_, replacements[0].first);
  return change_columns(frame_, columns, [&](const Column& column, const Field& field) -> std::optional<Column> {
    if (!is_same_kind(field.type, type)) return {};
    Columns branches;
    for (const auto& [from, to] : replacements)
      branches.insert(branches.end(), {column == from, to.column().cast(field.type)});
    branches.push_back(column);
    return call_function("case", branches);
  });
}

}  // namespace sluice::sql
