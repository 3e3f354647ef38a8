// The relations that must look at their input's columns or rows before they can be planned.
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "sluice/connect/translate/translator.hpp"
#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/plan/transform.hpp"
#include "sluice/sql/sources/memory_tables.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::connect {
namespace {

using sql::call_function;
using sql::Column;
using sql::Columns;
using sql::DataFrame;
using sql::Field;
using sql::TypeId;

constexpr std::int32_t kMostTransposedRows = 500;

class Fence final : public sql::Transform {
 public:
  [[nodiscard]] std::string name() const override { return "Fence"; }
  [[nodiscard]] Rows apply(std::vector<Rows> inputs, const sql::Environment& /*environment*/) const override {
    return inputs[0];
  }
};

/// The same rows, in partitions and an order that do not depend on what is done with them.
DataFrame fenced(const DataFrame& frame) {
  std::vector<sql::Attribute> output;
  for (const Field& field : frame.schema())
    output.push_back(sql::new_attribute(field.name, field.type, field.nullable));
  const sql::PlanPtr plan =
      sql::make_plan(sql::node::Custom{std::make_shared<Fence>(), output}, {frame.analyzed()->plan});
  return {frame.session(), sql::standing_in_for(*frame.analyzed(), plan)};
}

Columns columns_by_position(const DataFrame& frame) {
  Columns columns;
  for (std::size_t position = 0; position < frame.analyzed()->plan->output.size(); ++position)
    columns.push_back(frame.column_at(position));
  return columns;
}

Column conformed(const Column& value, const Field& from, const Field& to, const std::string& path);

/// `part` gives one of `from` by its position.
Columns conformed_fields(std::span<const Field> from, std::span<const Field> to, const std::string& path,
                         FunctionRef<Column(std::size_t)> part) {
  Columns columns;
  for (const Field& wanted : to) {
    const auto is_namesake = [&wanted](const Field& field) { return sql::same_name(field.name, wanted.name); };
    const auto found = std::ranges::find_if(from, is_namesake);
    const std::string name = fmt::format("{}`{}`", path, wanted.name);
    if (std::ranges::count_if(from, is_namesake) > 1)
      sql::fail("AMBIGUOUS_COLUMN_OR_FIELD", fmt::format("several columns or fields are named {}", name));
    if (found == from.end() && !wanted.nullable)
      sql::fail("UNRESOLVED_COLUMN.WITH_SUGGESTION", fmt::format("there is no {}, and it may not be null", name));
    const Column value = found == from.end()
                             ? sql::lit({wanted.type, {}})
                             : conformed(part(static_cast<std::size_t>(found - from.begin())), *found, wanted, name);
    columns.push_back(value.alias(wanted.name));
  }
  return columns;
}

Column conformed(const Column& value, const Field& from, const Field& to, const std::string& path) {
  if (from.nullable && !to.nullable)
    sql::fail("NULLABLE_COLUMN_OR_FIELD", fmt::format("{} may be null, which the schema forbids", path));
  if (!from.type.is_nested() || from.type.id() != to.type.id()) {
    if (!sql::can_store(from.type, to.type))
      sql::fail("INVALID_COLUMN_OR_FIELD_DATA_TYPE",
                fmt::format("{} is {}, and cannot be {}", path, from.type.sql(), to.type.sql()));
    return value.cast(to.type);
  }
  const std::span<const Field> parts = from.type.fields();
  const auto each = [&](const Column& array, std::size_t part) {
    const Column body = conformed("element", parts[part], to.type.fields()[part], path + '.' + parts[part].name);
    return call_function("transform", {array, sql::lambda({"element"}, body)});
  };
  if (from.type.is(TypeId::array)) return each(value, 0).cast(to.type);
  if (from.type.is(TypeId::map))
    return call_function("map_from_arrays",
                         {each(call_function("map_keys", {value}), 0), each(call_function("map_values", {value}), 1)})
        .cast(to.type);
  const Columns fields =
      conformed_fields(parts, to.type.fields(), path + '.', [&](std::size_t part) { return value[parts[part].name]; });
  return from.nullable ? sql::when(value.is_not_null(), call_function("struct", fields))
                       : call_function("struct", fields);
}

sql::Type transposed_type(std::span<const Field> columns) {
  sql::Type type = columns.empty() ? TypeId::string : columns[0].type;
  for (const Field& column : columns) {
    const std::optional<sql::Type> wider = sql::common_type(type, column.type);
    const bool mixes_strings = type.is(TypeId::string) != column.type.is(TypeId::string);
    if (!wider || (mixes_strings && !type.is(TypeId::null) && !column.type.is(TypeId::null)))
      sql::fail("TRANSPOSE_NO_LEAST_COMMON_TYPE", fmt::format("`{}` is {}, and cannot share a column with {}",
                                                              column.name, column.type.sql(), type.sql()));
    type = *wider;
  }
  return type;
}

/// The first column of `rows` has the names of the result's columns.
DataFrame transposed(const DataFrame& rows, const sql::Type& type) {
  const sql::Schema before = rows.schema();
  sql::VectorBuilder keys(TypeId::string);
  for (const Field& field : before | std::views::drop(1)) keys.add_text(field.name);
  sql::Schema schema{{"key", TypeId::string, false}};
  sql::Batch result{{keys.finish()}, before.size() - 1};
  for (const sql::Batch& batch : rows.limit(kMostTransposedRows + 1).collect_batches()) {
    for (std::size_t row = 0; row < batch.rows; ++row) {
      schema.push_back({sql::value_at(*batch.columns[0], row).text(), type});
      sql::VectorBuilder values(type);
      for (const sql::VectorPtr& column : batch.columns | std::views::drop(1)) values.add_row(*column, row);
      result.columns.push_back(values.finish());
    }
  }
  if (schema.size() > kMostTransposedRows + 1)
    sql::fail("TRANSPOSE_EXCEED_ROW_LIMIT", fmt::format("only up to {} rows can be transposed", kMostTransposedRows));
  return {rows.session(), sql::analyzed_of(sql::scan_of(sql::local_table(std::move(schema), {std::move(result)})))};
}

}  // namespace

DataFrame pivoted_frame(Translator& translator, Message aggregate) {
  const DataFrame frame = translator.input(aggregate);
  const auto columns = [&](std::string_view field) {
    return translator.expressions(aggregate, field) |
           std::views::transform([](const auto& written) { return Column(written); }) | std::ranges::to<Columns>();
  };
  const Message pivot = aggregate["pivot"];
  std::vector<sql::Operand> values;
  for (const Message value : pivot.list("values")) values.emplace_back(literal_column(value));
  return frame.group_by(columns("grouping_expressions"))
      .pivot(Column(translator.expression(Translator::part(pivot, "col"))), values)
      .agg(columns("aggregate_expressions"));
}

// A row's draw follows from its place, so every split must find the rows in the same places.
DataFrame split_frame(Translator& translator, Message sample) {
  const DataFrame frame = translator.input(sample);
  const sql::Schema schema = frame.schema();
  Columns keys;
  for (std::size_t position = 0; position < schema.size(); ++position)
    if (schema[position].type.is_orderable()) keys.push_back(frame.column_at(position));
  return frame.derive(sample_of(translator, sample, fenced(frame.sort_within_partitions(keys)).relation()));
}

DataFrame tail_frame(Translator& translator, Message tail) {
  const DataFrame frame = fenced(translator.input(tail));
  Columns columns = columns_by_position(frame);
  columns.push_back(call_function("monotonically_increasing_id", {}));
  const DataFrame numbered = frame.select(columns);
  const Column place = numbered.column_at(columns.size() - 1);
  return numbered.order_by({place.desc()})
      .limit(static_cast<std::int32_t>(tail.integer("limit")))
      .order_by({place})
      .drop({place});
}

DataFrame conformed_frame(Translator& translator, Message to_schema) {
  const DataFrame frame = translator.input(to_schema);
  const sql::Type row = type_of(to_schema["schema"]);
  if (!row.is(TypeId::structure)) throw UsageError("to() takes a StructType");
  return frame.select(conformed_fields(frame.schema(), row.fields(), "",
                                       [&frame](std::size_t position) { return frame.column_at(position); }));
}

DataFrame transposed_frame(Translator& translator, Message transpose) {
  const DataFrame frame = translator.input(transpose);
  const sql::syntax::Expressions chosen = translator.expressions(transpose, "index_columns");
  const Column index = chosen.empty() ? frame.column_at(0) : Column(chosen[0]);
  const sql::Schema index_schema = frame.select({index}).schema();
  if (chosen.size() > 1 || index_schema.size() != 1 || index_schema[0].type.is_nested())
    sql::fail("TRANSPOSE_INVALID_INDEX_COLUMN", "the index must be one column, of a type that is not nested");

  const bool is_column = index.expression()->as<sql::syntax::expr::Column>() != nullptr ||
                         index.expression()->as<sql::syntax::expr::BoundColumn>() != nullptr;
  const DataFrame others = frame.drop(is_column ? Columns{index} : Columns());
  const sql::Schema fields = others.schema();
  const sql::Type type = transposed_type(fields);
  Columns columns{index.cast("string")};
  for (const Field& field : fields)
    columns.push_back(others.column_at(columns.size() - 1).cast(type).alias(field.name));
  return transposed(frame.filter(index.is_not_null()).order_by({index}).select(columns), type);
}

}  // namespace sluice::connect
