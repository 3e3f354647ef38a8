#include "sluice/sql/session/warehouse.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "sluice/io/descriptor.hpp"
#include "sluice/io/output.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Bucketing, buckets, columns, sort_columns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ViewDefinition, text, sources, database, time_zone)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ColumnAnalysis, least, greatest, nulls, distinct)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableAnalysis, stamp, rows, columns)

namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr int kVersion = 1;
constexpr std::string_view kCatalog = ".catalog";

bool is_valid(std::string_view name) {
  constexpr std::size_t kLongest = 128;
  return !name.empty() && name.size() <= kLongest &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

const std::string& checked(const std::string& name) {
  if (is_valid(name)) return name;
  fail("INVALID_SCHEMA_OR_RELATION_NAME",
       fmt::format("`{}` cannot name a table or a database: use up to 128 letters, digits and _", name));
}

syntax::Names stems_in(const fs::path& folder, std::string_view extension) {
  syntax::Names names;
  if (!is_directory(folder)) return names;
  for (const fs::path& path : fs::directory_iterator(folder))
    if (path.extension() == extension && is_valid(path.stem().string())) names.push_back(path.stem());
  std::ranges::sort(names);
  return names;
}

template <class T>
void put(Json& json, const char* key, const std::optional<T>& value) {
  if (value) json[key] = *value;
}

template <class T>
void get(const Json& json, const char* key, std::optional<T>& value) {
  if (json.contains(key)) value = json[key].get<T>();
}

Json json_of(const TableRecord& record) {
  const statement::TableDefinition& table = record.definition;
  Json json{{"version", kVersion},
            {"generation", record.generation},
            {"columns", Json::array()},
            {"format", table.format},
            {"options", table.options.entries},
            {"partition_columns", table.partition_columns},
            {"bucketing", table.bucketing},
            {"comment", table.comment}};
  for (const statement::ColumnDefinition& column : table.columns) {
    json["columns"].push_back(
        {{"name", column.field.name}, {"type", type_text(column.field.type)}, {"comment", column.comment}});
    put(json["columns"].back(), "most_characters", column.most_characters);
  }
  put(json, "location", table.location);
  put(json, "view", record.view);
  put(json, "analysis", record.analysis);
  return json;
}

void read_record(const Json& json, TableRecord& record) {
  statement::TableDefinition& table = record.definition;
  for (const Json& column : json.at("columns")) {
    table.columns.push_back(
        {{column.at("name"), parse_type(column.at("type").get<std::string>())}, column.at("comment")});
    get(column, "most_characters", table.columns.back().most_characters);
  }
  json.at("generation").get_to(record.generation);
  json.at("format").get_to(table.format);
  json.at("options").get_to(table.options.entries);
  json.at("partition_columns").get_to(table.partition_columns);
  json.at("bucketing").get_to(table.bucketing);
  json.at("comment").get_to(table.comment);
  get(json, "location", table.location);
  get(json, "view", record.view);
  get(json, "analysis", record.analysis);
}

}  // namespace

Schema TableRecord::schema() const {
  Schema fields;
  fields.reserve(definition.columns.size());
  for (const statement::ColumnDefinition& column : definition.columns) fields.push_back(column.field);
  return fields;
}

Warehouse::Warehouse(const std::string& folder) : root_(fs::absolute(folder)) {}

fs::path Warehouse::folder_of(const std::string& database) const {
  return database == kDefaultDatabase ? root_ : root_ / (checked(database) + ".db");
}

fs::path Warehouse::record_path(const std::string& database, const std::string& name) const {
  return folder_of(database) / kCatalog / (checked(name) + ".json");
}

bool Warehouse::has_database(const std::string& database) const {
  return database == kDefaultDatabase || (is_valid(database) && is_directory(folder_of(database)));
}

syntax::Names Warehouse::databases() const {
  syntax::Names names = stems_in(root_, ".db");
  names.emplace(std::ranges::lower_bound(names, std::string(kDefaultDatabase)), kDefaultDatabase);
  return names;
}

void Warehouse::create_database(const std::string& database) const { create_directories(folder_of(database)); }

void Warehouse::drop_database(const std::string& database) const {
  // These remove only empty folders, so files that belong to no table stay.
  fs::remove(folder_of(database) / kCatalog);
  fs::remove(folder_of(database));
}

syntax::Names Warehouse::tables(const std::string& database) const {
  return stems_in(folder_of(database) / kCatalog, ".json");
}

std::optional<TableRecord> Warehouse::find(const std::string& database, const std::string& name) const {
  if (!is_valid(database) || !is_valid(name) || !exists(record_path(database, name))) return std::nullopt;
  const std::string path = record_path(database, name);
  std::ifstream file(path);
  if (!file) io::throw_file_error("read", path);
  TableRecord record{database, name};
  try {
    const Json json = Json::parse(file);
    if (json.at("version") != kVersion)
      io::throw_file_error(
          "read", path,
          fmt::format("it has version {}, and this Sluice reads version {}", json["version"].dump(), kVersion));
    read_record(json, record);
  } catch (const Json::exception& error) {
    io::throw_file_error("read", path, std::string("the table's definition is damaged: ") + error.what());
  }
  return record;
}

void Warehouse::save(const TableRecord& record, bool replace) const {
  const std::string text = json_of(record).dump(2) + '\n';
  io::StagedOutput output(record_path(record.database, record.name), io::StagedOutput::Kind::file,
                          replace ? IfExists::replace : IfExists::fail);
  io::RangeWriter writer(output.path(), 0);
  writer.write(std::as_bytes(std::span(text)));
  writer.finish();
  output.commit();
}

void Warehouse::remove(const TableRecord& record) const { fs::remove(record_path(record.database, record.name)); }

std::string Warehouse::location_of(const TableRecord& record) const {
  if (!record.is_temporary()) checked(record.name);
  return record.definition.location ? *record.definition.location : (folder_of(record.database) / record.name).string();
}

}  // namespace sluice::sql
