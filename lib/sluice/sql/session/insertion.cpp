// INSERT and TRUNCATE.
#include <fmt/format.h>

#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/session/commands.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

/// A temporary table's definition gains the columns that its files have.
TableRecord writable_table(SessionState& session, const syntax::Name& name) {
  TableRecord table = session.get(name);
  if (table.is_view()) fail("EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE", fmt::format("`{}` is a view", table.full_name()));
  if (table.is_temporary() && !partitions_of(session, table).empty())
    refuse("writing to a temporary view of partitioned files; make a table with a LOCATION");
  if (table.definition.columns.empty())
    for (const Field& field : session.open(table)->schema()) table.definition.columns.push_back({field});
  return table;
}

ExprPtr stored_as(const ExprPtr& value, const statement::ColumnDefinition& column) {
  const Field& field = column.field;
  if (!can_store(value->type, field.type))
    fail("INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST",
         fmt::format("the column `{}` is {}, and cannot take {} without a CAST", field.name, field.type.sql(),
                     value->type.sql()));
  ExprPtr cast = cast_to(value, field.type);
  if (!column.most_characters) return cast;
  return make_call("fit_varchar", TypeId::string, {cast}, false, Value::of_integer(*column.most_characters));
}

/// Fills in `values`, which has a place for each of the table's columns, with the constants of PARTITION (...).
void add_static_values(const TableRecord& table, const statement::PartitionSpec& spec, const Environment& environment,
                       Exprs& values) {
  const Schema schema = table.schema();
  for (const auto& [name, constant] : spec) {
    const std::size_t position = position_in(schema, name);
    if (position < schema.size() - table.definition.partition_columns.size())
      fail("NON_PARTITION_COLUMN", fmt::format("`{}` is not a partition column of `{}`", name, table.full_name()));
    if (values[position]) fail("DUPLICATE_KEY", fmt::format("PARTITION names `{}` twice", name));
    if (!constant) continue;
    const auto* const given = constant->as<syntax::expr::Literal>();
    if (given == nullptr) refuse("a partition's value that is not a literal");
    // Spark goes by way of its text, so 1.5 is no int.
    const ExprPtr text = cast_to(literal(given->type, given->value), TypeId::string);
    const Type& type = schema[position].type;
    values[position] = literal(type, evaluate_constant(cast_to(text, type), environment));
  }
}

void add_query_values(const TableRecord& table, const statement::Insert& insert, const Plan& query, Exprs& values) {
  const Schema schema = table.schema();
  std::vector<std::size_t> targets;
  for (const std::string& name : insert.columns) targets.push_back(position_in(schema, name));
  for (std::size_t index = 0; insert.by_name && index < query.output.size(); ++index)
    targets.push_back(position_in(schema, query.output[index].name));
  for (std::size_t index = 0; !insert.by_name && insert.columns.empty() && index < values.size(); ++index)
    if (!values[index]) targets.push_back(index);
  if (targets.size() != query.output.size())
    fail(targets.size() < query.output.size() ? "INSERT_COLUMN_ARITY_MISMATCH.TOO_MANY_DATA_COLUMNS"
                                              : "INSERT_COLUMN_ARITY_MISMATCH.NOT_ENOUGH_DATA_COLUMNS",
         fmt::format("`{}` takes {} columns here, and was given {}", table.full_name(), targets.size(),
                     query.output.size()));
  for (std::size_t index = 0; index < targets.size(); ++index) {
    ExprPtr& value = values[targets[index]];
    if (value) fail("COLUMN_ALREADY_EXISTS", fmt::format("`{}` is given twice", schema[targets[index]].name));
    value = reference(query.output[index]);
  }
}

}  // namespace

void run(SessionState& session, const statement::Insert& insert, const SourceOptions& options) {
  const TableRecord table = writable_table(session, insert.table);
  const std::vector<statement::ColumnDefinition>& columns = table.definition.columns;
  WriteSpec spec = write_spec_of(session, table, insert.overwrite ? SaveMode::overwrite : SaveMode::append);
  for (const char* name : {"partitionOverwriteMode", "maxRecordsPerFile", "compression"})
    if (const auto value = options.find(name)) spec.options.set(name, *value);
  Exprs values(columns.size());
  add_static_values(table, insert.partition, session.config.environment(), values);
  const std::size_t first_partition = columns.size() - spec.partition_columns.size();
  for (std::size_t index = first_partition; insert.overwrite && index < columns.size(); ++index) {
    if (!values[index]) continue;
    if (index != first_partition + spec.static_partition.size())
      refuse("overwriting a static partition below a dynamic one");
    spec.static_partition.push_back(values[index]->value);
  }

  const PlanPtr query = session.analyze(insert.query)->plan;
  add_query_values(table, insert, *query, values);
  node::Project project;
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const ExprPtr value = values[index] ? values[index] : literal(columns[index].field.type, {});
    project.columns.push_back(named(columns[index].field.name, stored_as(value, columns[index])));
  }
  write_files(session, make_plan(std::move(project), {query}), std::move(spec));
}

void run(SessionState& session, const statement::InsertDirectory& insert) {
  if (insert.spec.path.empty()) fail("_LEGACY_ERROR_TEMP_0049", "INSERT OVERWRITE DIRECTORY needs a path");
  write_files(session, session.analyze(insert.query)->plan, insert.spec);
}

void run(SessionState& session, const statement::Truncate& truncate) {
  const TableRecord table = writable_table(session, truncate.table);
  if (table.definition.location)
    fail("_LEGACY_ERROR_TEMP_1266",
         fmt::format("`{}` does not own its files, so it cannot be truncated", table.full_name()));
  remove_table_files(session.warehouse().location_of(table));
}

void write_files(const SessionState& session, const PlanPtr& plan, WriteSpec spec) {
  spec.options.entries.merge(session.config.write_options(spec.format).entries);
  session.wait_for([&, options = session.query_options()] { write_table(session.context(), plan, spec, options); });
}

WriteSpec write_spec_of(const SessionState& session, const TableRecord& table, SaveMode mode) {
  const statement::TableDefinition& definition = table.definition;
  return {definition.format,
          session.warehouse().location_of(table),
          definition.options,
          mode,
          definition.partition_columns,
          definition.bucketing};
}

}  // namespace sluice::sql
