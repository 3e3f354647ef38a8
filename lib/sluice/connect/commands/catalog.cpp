// spark.catalog. The client reads the columns of each answer by position.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "sluice/connect/commands/parts.hpp"
#include "sluice/connect/commands/view_files.hpp"
#include "sluice/connect/translate/persisted.hpp"
#include "sluice/connect/translate/translate.hpp"
#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/functions/function.hpp"
#include "sluice/sql/session/commands.hpp"
#include "sluice/sql/sources/memory_tables.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::connect {
namespace {

using sql::Value;

constexpr std::string_view kCatalogColumns = "name STRING, description STRING";
constexpr std::string_view kDatabaseColumns = "name STRING, catalog STRING, description STRING, locationUri STRING";
constexpr std::string_view kTableColumns =
    "name STRING, catalog STRING, namespace ARRAY<STRING>, description STRING, tableType STRING, isTemporary BOOLEAN";
constexpr std::string_view kFunctionColumns =
    "name STRING, catalog STRING, namespace ARRAY<STRING>, description STRING, className STRING, isTemporary BOOLEAN";
constexpr std::string_view kColumnColumns =
    "name STRING, description STRING, dataType STRING, nullable BOOLEAN, isPartition BOOLEAN, isBucket BOOLEAN, "
    "isCluster BOOLEAN";

Value cell(std::string_view text) { return Value::of_text(std::string(text)); }
Value cell_or_null(std::string_view text) { return text.empty() ? Value() : cell(text); }
Value truth_cell(bool truth) { return Value::of_integer(truth ? 1 : 0); }

/// The plan ids of the DataFrames that createTable() has returned.
struct TableMakers : std::set<std::int64_t> {};

class CatalogRequest {
 public:
  CatalogRequest(ClientSession& session, Message asked, std::optional<std::int64_t> plan_id)
      : client_(session), session_(*session.sql), asked_(asked), plan_id_(plan_id) {}

  [[nodiscard]] sql::DataFrame answer(std::string_view kind) const {
    if (kind == "current_catalog") return frame("value STRING", {{cell(sql::kCatalogName)}});
    if (kind == "list_catalogs") return listing(kCatalogColumns, {{cell(sql::kCatalogName), {}}});
    if (kind == "current_database") return frame("value STRING", {{cell(session_.database)}});
    if (kind == "list_databases") return listing(kDatabaseColumns, databases());
    if (kind == "get_database") return frame(kDatabaseColumns, {database_row(session_.database_named(database()))});
    if (kind == "database_exists") return truth(database_exists());
    if (kind == "list_tables") return listing(kTableColumns, tables());
    if (kind == "get_table") return frame(kTableColumns, {table_row(session_.get(qualified("table_name")))});
    if (kind == "table_exists") return truth(session_.find(qualified("table_name")).has_value());
    if (kind == "list_columns") return frame(kColumnColumns, columns());
    if (kind == "list_functions") return listing(kFunctionColumns, functions());
    if (kind == "get_function") return frame(kFunctionColumns, {asked_function()});
    if (kind == "function_exists") return truth(function_row(qualified("function_name")).has_value());
    if (kind == "create_table" || kind == "create_external_table") return new_table(kind == "create_table");
    if (kind == "drop_temp_view") return truth(drop_view(""));
    if (kind == "drop_global_temp_view") return truth(drop_view(sql::kGlobalDatabase));
    if (kind == "is_cached") return truth(session_.is_cached(table()) || is_persisted(client_, table()));
    act(kind);
    return frame("value STRING", {});
  }

 private:
  using Row = Value::List;
  using Rows = std::vector<Row>;

  void act(std::string_view kind) const {
    if (kind == "set_current_catalog") {
      if (!sql::same_name(asked_.text("catalog_name"), sql::kCatalogName))
        sql::fail("CATALOG_NOT_FOUND", fmt::format("there is no catalog `{}`; the only one is {}",
                                                   asked_.text("catalog_name"), sql::kCatalogName));
    } else if (kind == "set_current_database") {
      session_.database = session_.database_named(database());
    } else if (kind == "cache_table") {
      session_.cache(table(), storage_wanted(asked_), true);
    } else if (kind == "uncache_table") {
      session_.uncache(table());
      unpersist(client_, table());
    } else if (kind == "clear_cache") {
      session_.clear_cache();
      unpersist_all(client_);
    } else if (kind == "refresh_table" || kind == "recover_partitions" || kind == "refresh_by_path") {
      const std::string named = kind == "refresh_by_path" ? "" : table().full_name();
      session_.refresh();
      refresh_views(client_, named);
    } else {
      sql::refuse(fmt::format("the catalog's `{}`", kind));
    }
  }

  [[nodiscard]] sql::DataFrame frame(std::string_view columns, const Rows& rows) const {
    sql::Schema schema = sql::parse_schema(columns);
    sql::Batch batch{{}, rows.size()};
    for (const sql::Field& field : schema) {
      sql::VectorBuilder column(field.type, rows.size());
      for (const Row& row : rows) column.add_value(row[batch.columns.size()]);
      batch.columns.push_back(column.finish());
    }
    return {client_.sql, sql::analyzed_of(sql::scan_of(sql::local_table(std::move(schema), {batch}))), "catalog"};
  }

  [[nodiscard]] sql::DataFrame truth(bool value) const { return frame("value BOOLEAN", {{truth_cell(value)}}); }

  /// The rows whose names match the request's pattern.
  [[nodiscard]] sql::DataFrame listing(std::string_view columns, Rows rows) const {
    if (asked_.has("pattern"))
      std::erase_if(rows, [&](const Row& row) { return !sql::matches_pattern(row[0].text(), asked_.text("pattern")); });
    return frame(columns, rows);
  }

  /// Empty for the current one.
  [[nodiscard]] sql::syntax::Name database() const {
    return asked_.has("db_name") ? sql::parse_name(asked_.text("db_name")) : sql::syntax::Name();
  }

  [[nodiscard]] sql::syntax::Name qualified(std::string_view field) const {
    sql::syntax::Name name = database();
    name.append_range(sql::parse_name(asked_.text(field)));
    return name;
  }

  [[nodiscard]] sql::TableRecord table() const { return session_.get(sql::parse_name(asked_.text("table_name"))); }

  [[nodiscard]] bool database_exists() const {
    const sql::syntax::Name name = database();
    const bool is_here = name.size() == 1 || (name.size() == 2 && sql::same_name(name[0], sql::kCatalogName));
    return is_here && session_.warehouse().has_database(sql::lower_case(name.back()));
  }

  [[nodiscard]] Row database_row(const std::string& name) const {
    return {cell(name), cell(sql::kCatalogName), cell(name == sql::kDefaultDatabase ? "default database" : ""),
            cell("file:" + session_.warehouse().folder_of(name).native())};
  }

  [[nodiscard]] Rows databases() const {
    Rows rows;
    for (const std::string& name : session_.warehouse().databases()) rows.push_back(database_row(name));
    return rows;
  }

  [[nodiscard]] static Row table_row(const sql::TableRecord& table) {
    const char* const type = table.is_temporary()        ? "TEMPORARY"
                             : table.is_view()           ? "VIEW"
                             : table.definition.location ? "EXTERNAL"
                                                         : "MANAGED";
    return {cell(table.name),
            table.is_temporary() ? Value() : cell(sql::kCatalogName),
            Value::of_list(table.database.empty() ? Row() : Row{cell(table.database)}),
            cell_or_null(table.definition.comment),
            cell(type),
            truth_cell(table.is_temporary())};
  }

  [[nodiscard]] Rows tables() const {
    Rows rows;
    for (const sql::syntax::Name& name : sql::relations_in(session_, database()))
      if (const auto table = session_.existing({name[0], name[1]})) rows.push_back(table_row(*table));
    return rows;
  }

  [[nodiscard]] Rows columns() const {
    const sql::TableRecord table = sql::described(session_, qualified("table_name"));
    const sql::statement::TableDefinition& definition = table.definition;
    Rows rows;
    for (const sql::statement::ColumnDefinition& column : definition.columns) {
      const sql::Field& field = column.field;
      rows.push_back(
          {cell(field.name), cell_or_null(column.comment),
           cell(column.most_characters ? fmt::format("varchar({})", *column.most_characters) : field.type.name()),
           truth_cell(!table.plan || table.plan->output[rows.size()].nullable),
           truth_cell(std::ranges::contains(definition.partition_columns, field.name)),
           truth_cell(std::ranges::contains(definition.bucketing.columns, field.name)), truth_cell(false)});
    }
    return rows;
  }

  /// No function is in a database.
  [[nodiscard]] std::optional<Row> function_row(const sql::syntax::Name& name) const {
    if (name.size() != 1) return std::nullopt;
    const std::string lower = sql::lower_case(name[0]);
    if (session_.functions.contains(lower)) return Row{cell(lower), {}, {}, {}, {}, truth_cell(true)};
    const sql::Function* const function = sql::find_function(lower);
    if (function == nullptr || function->usage.empty()) return std::nullopt;
    return Row{cell(lower),     {}, {}, cell(fmt::format("{} - {}", function->usage, function->summary)), {},
               truth_cell(true)};
  }

  [[nodiscard]] Row asked_function() const {
    const sql::syntax::Name name = qualified("function_name");
    if (auto row = function_row(name)) return std::move(*row);
    sql::fail("ROUTINE_NOT_FOUND", fmt::format("there is no function `{}`", fmt::join(name, "`.`")));
  }

  [[nodiscard]] Rows functions() const {
    (void)session_.database_named(database());
    Rows rows;
    for (const std::string& name : sql::function_names(session_))
      if (auto row = function_row({name})) rows.push_back(std::move(*row));
    return rows;
  }

  [[nodiscard]] bool drop_view(std::string_view database) const {
    const auto view = session_.existing({std::string(database), sql::lower_case(asked_.text("view_name"))});
    if (view) session_.remove(*view);
    return view.has_value();
  }

  /// The client collects this DataFrame to make the table, and drops the rows. From then on it stands for the table.
  [[nodiscard]] sql::DataFrame new_table(bool has_description) const {
    const sql::TableRecord table = session_.record_for(sql::parse_name(asked_.text("table_name")), false);
    const sql::syntax::Name name{table.database, table.name};
    TableMakers& makers = client_.part<TableMakers>();
    const bool is_made = plan_id_ && makers.contains(*plan_id_);
    if (!is_made) create_table(name, has_description);
    if (plan_id_) makers.insert(*plan_id_);
    const sql::DataFrame rows(client_.sql, session_.analyze(sql::syntax::make_relation(sql::syntax::rel::Table{name})));
    return is_made ? rows : rows.limit(0);
  }

  void create_table(const sql::syntax::Name& name, bool has_description) const {
    sql::statement::CreateTable create{name};
    sql::statement::TableDefinition& table = create.definition;
    table.format = format_named(asked_.text("source"));
    table.options = source_options(asked_);
    if (asked_.has("path")) table.location = asked_.text("path");
    if (has_description) table.comment = asked_.text("description");
    const sql::Type row = asked_.has("schema") ? type_of(asked_["schema"]) : sql::Type::structure({});
    for (const sql::Field& field : row.fields()) table.columns.push_back({{field.name, field.type}});
    sql::run(session_, create);
  }

  ClientSession& client_;
  sql::SessionState& session_;
  Message asked_;
  std::optional<std::int64_t> plan_id_;
};

}  // namespace

sql::DataFrame catalog_frame(ClientSession& session, Message relation) {
  const Message catalog = relation["catalog"];
  const Message common = relation["common"];
  const std::string_view kind = catalog.which("cat_type");
  if (kind.empty()) sql::refuse("this use of the catalog, which is of a later version of the protocol");
  return CatalogRequest(session, catalog[kind],
                        common.has("plan_id") ? std::optional(common.integer("plan_id")) : std::nullopt)
      .answer(kind);
}

}  // namespace sluice::connect
