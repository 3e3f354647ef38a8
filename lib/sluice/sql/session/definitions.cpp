// CREATE and DROP.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "sluice/sql/session/commands.hpp"
#include "sluice/sql/sources/file_scan.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

namespace fs = std::filesystem;
using Existing = statement::IfExists;

/// False if the statement is to do nothing.
bool may_define(const std::optional<TableRecord>& old, Existing if_exists) {
  if (!old || if_exists != Existing::fail) return !old || if_exists == Existing::replace;
  fail(old->is_temporary() ? "TEMP_TABLE_OR_VIEW_ALREADY_EXISTS" : "TABLE_OR_VIEW_ALREADY_EXISTS",
       fmt::format("`{}` exists already; drop it, or use OR REPLACE", old->full_name()));
}

void set_columns(statement::TableDefinition& table, const Schema& schema) {
  for (const Field& field : schema) table.columns.push_back({{field.name, field.type}});
}

void check_unique(const Schema& schema) {
  std::set<std::string> names;
  for (const Field& field : schema)
    if (!names.insert(lower_case(field.name)).second)
      fail("COLUMN_ALREADY_EXISTS", fmt::format("two columns are named `{}`; give one an alias", field.name));
}

/// Spells the names of partition and bucket columns as the schema does, and moves the partition columns to the end.
void arrange_columns(TableRecord& record) {
  statement::TableDefinition& table = record.definition;
  const Schema schema = record.schema();
  check_unique(schema);
  for (auto* names : {&table.partition_columns, &table.bucketing.columns, &table.bucketing.sort_columns}) {
    Schema chosen;
    for (std::string& name : *names) {
      const auto found =
          std::ranges::find_if(schema, [&name](const Field& field) { return same_name(field.name, name); });
      if (found == schema.end())
        fail("COLUMN_NOT_DEFINED_IN_TABLE", fmt::format("the table `{}` has no column `{}`", record.full_name(), name));
      name = chosen.emplace_back(*found).name;
    }
    check_unique(chosen);
  }
  if (!schema.empty() && table.partition_columns.size() == schema.size())
    fail("ALL_PARTITION_COLUMNS_NOT_ALLOWED", "at least one column must not be a partition column");
  for (const std::string& name : table.partition_columns)
    std::ranges::stable_partition(table.columns, [&name](const auto& column) { return column.field.name != name; });
}

void settle_location(const SessionState& session, TableRecord& record) {
  statement::TableDefinition& table = record.definition;
  const Environment environment = session.config.environment();
  (void)make_format(table.format, table.options, environment);
  table.format = find_format(table.format).value_or(table.format);
  if (const auto path = table.options.find("path")) {
    if (table.location && table.location != path) fail("_LEGACY_ERROR_TEMP_0032", "give LOCATION or a path, not both");
    table.location = path;
    table.options.entries.erase("path");
  }
  if (table.location.value_or("").empty() && (table.location || record.is_temporary()))
    fail("UNABLE_TO_INFER_SCHEMA", "say where the files are, with OPTIONS (path '...')");
  if (table.location && !record.is_temporary() && !table.location->starts_with("file:"))
    table.location = fs::absolute(*table.location);
}

void infer_columns(SessionState& session, TableRecord& record) {
  statement::TableDefinition& table = record.definition;
  if (!table.location)
    fail("UNABLE_TO_INFER_SCHEMA", "a table needs columns, a query, or the LOCATION of files that exist");
  const TableSpec spec{table.format, {*table.location}, table.options};
  set_columns(table, open_table(spec, session.config.environment())->schema());
  // Headers go on being matched by name, and a value that the sample did not foresee is not altered to fit.
  if (table.format == "csv") table.options.set(kInferredOption, "true");
  const syntax::Names partitions = partitions_of(session, record);
  if (partitions.empty() || !table.partition_columns.empty()) return;
  const auto count = static_cast<std::size_t>(std::ranges::count(partitions.front(), '/') + 1);
  for (const auto& column : std::span(table.columns).last(std::min(count, table.columns.size())))
    table.partition_columns.push_back(column.field.name);
}

void drop_table(SessionState& session, const TableRecord& record) {
  if (!record.is_view() && !record.definition.location) remove_table_files(session.warehouse().location_of(record));
  session.remove(record);
}

void drop_database(SessionState& session, const statement::Drop& drop) {
  const Warehouse warehouse = session.warehouse();
  if (drop.if_exists && !warehouse.has_database(lower_case(drop.name.back()))) return;
  const std::string database = session.database_named(drop.name);
  if (database == kDefaultDatabase) fail("UNSUPPORTED_FEATURE.DROP_DATABASE", "the default database cannot be dropped");
  const syntax::Names tables = warehouse.tables(database);
  if (!tables.empty() && !drop.cascade)
    fail("SCHEMA_NOT_EMPTY", fmt::format("`{}` has tables; to drop them too, add CASCADE", database));
  for (const std::string& name : tables) drop_table(session, session.get({database, name}));
  warehouse.drop_database(database);
}

}  // namespace

void run(SessionState& session, const statement::CreateView& create) {
  TableRecord record = session.record_for(create.name, create.temporary);
  const auto old = session.existing(record);
  if (!may_define(old, create.if_exists)) return;
  if (old && !old->is_temporary() && !old->is_view())
    fail("EXPECT_VIEW_NOT_TABLE.NO_ALTERNATIVE", fmt::format("`{}` is a table", old->full_name()));
  ViewDefinition& view =
      record.view.emplace(ViewDefinition{create.text, {}, session.database, session.config.environment().time_zone});
  // A stored view will be read from its text, in which no parameter is bound.
  if (!create.temporary) (void)parse_query(create.text, session.config.environment());
  record.query = create.query;

  Schema schema = schema_of(*session.analyze_view(record));
  if (!create.columns.empty() && create.columns.size() != schema.size())
    fail(create.columns.size() < schema.size() ? "CREATE_VIEW_COLUMN_ARITY_MISMATCH.TOO_MANY_DATA_COLUMNS"
                                               : "CREATE_VIEW_COLUMN_ARITY_MISMATCH.NOT_ENOUGH_DATA_COLUMNS",
         fmt::format("the view names {} columns, and its query has {}", create.columns.size(), schema.size()));
  for (const Field& field : schema) view.sources.push_back(field.name);
  for (std::size_t index = 0; index < create.columns.size(); ++index) schema[index].name = create.columns[index];
  check_unique(schema);
  set_columns(record.definition, schema);
  session.define(std::move(record), old.has_value());
}

void create_view(SessionState& session, const std::string& name, const PlanPtr& plan, Existing if_exists, bool global) {
  TableRecord record{std::string(global ? kGlobalDatabase : ""), lower_case(name)};
  record.plan = plan;
  set_columns(record.definition, schema_of(*plan));
  if (may_define(session.existing(record), if_exists)) session.define(std::move(record), true);
}

void run(SessionState& session, const statement::CreateTable& create) {
  TableRecord record = session.record_for(create.name, create.temporary);
  const auto old = session.existing(record);
  if (!may_define(old, create.if_exists)) return;
  statement::TableDefinition& table = record.definition = create.definition;
  if (!create.like.empty()) {
    const TableRecord model = session.get(create.like);
    const auto location = table.location;
    table = model.definition;
    table.location = location;
    if (table.columns.empty()) set_columns(table, session.open(model)->schema());
  }
  settle_location(session, record);
  if (create.temporary) {
    if (create.query) fail("_LEGACY_ERROR_TEMP_0046", "a temporary table cannot have a query; make a temporary view");
    session.define(record, true);
    try {
      (void)session.open(session.get(create.name));
    } catch (...) {
      old ? session.define(*old, true) : session.remove(record);
      throw;
    }
    return;
  }

  if (create.query && !table.columns.empty())
    fail("_LEGACY_ERROR_TEMP_0035", "a table that is made from a query takes its columns from it");
  const PlanPtr rows = create.query ? session.analyze(create.query)->plan : nullptr;
  if (rows) set_columns(table, schema_of(*rows));
  if (table.columns.empty()) infer_columns(session, record);
  arrange_columns(record);

  const std::string location = session.warehouse().location_of(record);
  const bool replaces_files = old && !old->is_view() && session.warehouse().location_of(*old) == location;
  if ((rows || !table.location) && !replaces_files && fs::exists(location) && !fs::is_empty(location))
    fail("LOCATION_ALREADY_EXISTS", fmt::format("'{}' has files that are not the table's; move them away", location));
  if (rows) {
    // Of two that make the same table at once, the second fails, and does not replace the files of the first.
    WriteSpec spec =
        write_spec_of(session, record, old || fs::exists(location) ? SaveMode::overwrite : SaveMode::error_if_exists);
    spec.options.set("partitionOverwriteMode", "static");
    write_files(session, rows, std::move(spec));
  } else if (!table.location) {
    Schema stored = record.schema();
    stored.resize(stored.size() - table.partition_columns.size());
    const Environment environment = session.config.environment();
    make_format(table.format, table.options, environment)->check_schema(stored, true);
    remove_table_files(location);
  }
  if (old && !replaces_files) drop_table(session, *old);
  session.define(std::move(record), old.has_value());
}

void run(SessionState& session, const statement::CreateDatabase& create) {
  if (create.name.size() > 1) (void)session.database_named({create.name.begin(), create.name.end() - 1});
  const std::string name = lower_case(create.name.back());
  const bool exists = session.warehouse().has_database(name) || name == kGlobalDatabase;
  if (exists && create.if_exists != Existing::ignore)
    fail("SCHEMA_ALREADY_EXISTS", fmt::format("the database `{}` exists already", name));
  if (!exists) session.warehouse().create_database(name);
}

void run(SessionState& session, const statement::Drop& drop) {
  if (drop.kind == statement::Drop::Kind::database) return drop_database(session, drop);
  if (drop.if_exists && !session.find(drop.name)) return;
  const TableRecord record = session.get(drop.name);
  if (!record.is_temporary() && record.is_view() != (drop.kind == statement::Drop::Kind::view))
    fail("WRONG_COMMAND_FOR_OBJECT_TYPE",
         fmt::format("use DROP {} for `{}`", record.is_view() ? "VIEW" : "TABLE", record.full_name()));
  drop_table(session, record);
}

syntax::Names partitions_of(const SessionState& session, const TableRecord& table) {
  const fs::path root = fs::absolute(session.warehouse().location_of(table));
  std::set<std::string> found;
  for (const io::InputFile& file : session.files_of(table)) {
    std::string folder = fs::path(file.path).parent_path().lexically_relative(root);
    if (folder.contains('=')) found.insert(std::move(folder));
  }
  return {found.begin(), found.end()};
}

}  // namespace sluice::sql
