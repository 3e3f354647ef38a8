// spark.read and spark.table().
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "sluice/connect/commands/parts.hpp"
#include "sluice/connect/commands/view_files.hpp"
#include "sluice/connect/translate/translate.hpp"
#include "sluice/sql/sources/formats.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::connect {
namespace {

sql::DataFrame read_table(ClientSession& session, Message table) {
  const std::string& name = table.text("unparsed_identifier");
  for (const Message option : table.list("options"))
    sql::refuse(fmt::format("the option `{}` in reading a table, which has the options that it was made with",
                            option.text("key")));
  const auto relation = sql::syntax::make_relation(sql::syntax::rel::Table{sql::parse_name(name)});
  return {session.sql, session.sql->analyze(relation), name};
}

sql::DataFrame read_files(ClientSession& session, Message source) {
  sql::TableSpec spec{format_named(source.text("format")), source.texts("paths"), source_options(source)};
  if (const auto path = spec.options.entries.extract("path")) {
    if (!spec.paths.empty()) sql::fail("_LEGACY_ERROR_TEMP_1306", "give load() a path or set the option, not both");
    spec.paths = {path.mapped()};
  }
  if (spec.options.find("paths")) sql::refuse("the option `paths`; pass a list to load()");
  if (!source.text("schema").empty()) spec.schema = schema_of_text(source.text("schema"));
  return {session.sql, sql::analyzed_of(sql::scan_of(open_refreshable(session, spec)))};
}

}  // namespace

std::string format_named(const std::string& source) {
  if (source.empty()) return "parquet";
  // As in "org.apache.spark.sql.parquet" and "com.databricks.spark.csv".
  const bool is_alias = source.starts_with("org.apache.spark.sql.") || source.starts_with("com.databricks.spark.");
  const std::string name = sql::lower_case(is_alias ? source.substr(source.rfind('.') + 1) : source);
  constexpr auto kLacking = std::to_array<std::string_view>(
      {"avro", "binaryfile", "console", "delta", "hive", "hudi", "iceberg", "image", "jdbc", "kafka", "libsvm", "xml"});
  if (std::ranges::contains(kLacking, name)) sql::refuse(fmt::format("the data source `{}`", source));
  return name;
}

sql::SourceOptions source_options(Message message) {
  sql::SourceOptions options;
  for (auto& [name, value] : message.text_map("options")) options.set(name, std::move(value));
  return options;
}

sql::DataFrame read_frame(ClientSession& session, Message read) {
  return read.has("named_table") ? read_table(session, read["named_table"]) : read_files(session, read["data_source"]);
}

}  // namespace sluice::connect
