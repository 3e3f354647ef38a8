// Functions that make several rows of one.
#include <fmt/format.h>

#include "sluice/sql/functions/argument_checks.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

/// Its name says whether it has positions, and whether it is outer.
node::Generate generate(const CallSite& site, ExprPtr rows, std::span<const Field> columns, bool whole = false) {
  node::Generate node{.rows = std::move(rows),
                      .made = {},
                      .whole = whole,
                      .position = site.name.starts_with("pos"),
                      .outer = site.name.ends_with("_outer")};
  if (node.position) node.made.push_back(new_attribute("pos", TypeId::int32, node.outer));
  const Type& type = node.rows->type;
  const bool has_null_rows = node.outer || (!whole && type.is(TypeId::array) && type.fields()[0].nullable);
  for (const Field& column : columns)
    node.made.push_back(new_attribute(whole ? "col" : column.name, column.type, column.nullable || has_null_rows));
  return node;
}

node::Generate explode(CallSite& site) {
  const Type& type = site.args[0]->type;
  if (!type.is(TypeId::array) && !type.is(TypeId::map)) fail_argument_type(site, 0, "ARRAY or MAP");
  return generate(site, site.args[0], type.fields(), type.is(TypeId::array));
}

node::Generate fields_of(const CallSite& site, const ExprPtr& structs) {
  if (!structs->type.is(TypeId::array) || !structs->type.child().is(TypeId::structure))
    fail_argument_type(site, 0, "ARRAY<STRUCT>");
  return generate(site, structs, structs->type.child().fields());
}

node::Generate inline_structs(CallSite& site) { return fields_of(site, site.args[0]); }

node::Generate stack(CallSite& site) {
  constexpr std::int64_t kMostRows = 1 << 16;
  if (!site.args[0]->type.is(TypeId::int32)) fail_argument_type(site, 0, "INT");
  const Value count = fold_argument(site, 0, TypeId::int32);
  if (count.is_null() || count.integer() < 1 || count.integer() > kMostRows)
    fail_mismatch(site, "VALUE_OUT_OF_RANGE", fmt::format("the number of rows must be from 1 to {}", kMostRows));
  const auto rows = static_cast<std::size_t>(count.integer());
  const auto values = std::span(site.args).subspan(1);
  const std::size_t width = (values.size() + rows - 1) / rows;

  std::vector<Type> types(width);
  for (std::size_t i = 0; i < values.size(); ++i) {
    Type& type = types[i % width];
    if (type.is(TypeId::null)) type = values[i]->type;
    if (!values[i]->type.is(TypeId::null) && values[i]->type != type)
      fail_mismatch(site, "STACK_COLUMN_DIFF_TYPES",
                    fmt::format("column {} has both {} and {}", i % width, type.sql(), values[i]->type.sql()));
  }
  Exprs structs;
  for (std::size_t row = 0; row < rows; ++row) {
    Exprs fields;
    for (std::size_t column = 0; column < width; ++column) {
      const std::size_t i = row * width + column;
      fields.push_back(string_literal(fmt::format("col{}", column)));
      fields.push_back(i < values.size() ? cast_to(values[i], types[column]) : literal(types[column], {}));
    }
    structs.push_back(bind_call("named_struct", std::move(fields), site.environment));
  }
  node::Generate node = fields_of(site, bind_call("array", std::move(structs), site.environment));
  for (Attribute& attribute : node.made) attribute.nullable = true;
  return node;
}

node::Generate json_tuple(CallSite& site) {
  for (const ExprPtr& arg : site.args)
    if (!arg->type.is(TypeId::string)) fail_mismatch(site, "NON_STRING_TYPE", "all its arguments must be strings");
  return fields_of(site, bind_call("array", {bind_call("json_fields", site.args, site.environment)}, site.environment));
}

}  // namespace

void add_generator_functions(Functions& functions) {
  const auto add = [&functions](std::string_view usage, std::string_view summary, node::Generate (*make)(CallSite&),
                                std::size_t least_args = 1) {
    functions.push_back({.name = usage.substr(0, usage.find('(')),
                         .usage = usage,
                         .summary = summary,
                         .least_args = least_args,
                         .most_args = least_args == 1 ? 1 : kAnyNumber,
                         .kind = Function::Kind::generator,
                         .generate = make});
  };
  add("explode(array | map)", "A row for each element or entry.", explode);
  add("explode_outer(array | map)", "As explode, with a row of nulls if there are none.", explode);
  add("posexplode(array | map)", "As explode, with each one's index from 0.", explode);
  add("posexplode_outer(array | map)", "As posexplode, with a row of nulls if there are none.", explode);
  add("inline(structs)", "A row for each struct of an array, with a column for each field.", inline_structs);
  add("inline_outer(structs)", "As inline, with a row of nulls if there are none.", inline_structs);
  add("stack(rows, value, ...)", "The values dealt into so many rows.", stack, 2);
  add("json_tuple(json, key, ...)", "One row, with the text of each key of a JSON object.", json_tuple, 2);
}

}  // namespace sluice::sql
