// df.write and df.writeTo().
#include <fmt/format.h>

#include <algorithm>

#include "sluice/connect/commands/parts.hpp"
#include "sluice/connect/translate/translate.hpp"
#include "sluice/sql/api/session.hpp"
#include "sluice/sql/session/commands.hpp"
#include "sluice/sql/types/error.hpp"
#include "sluice/streaming/incremental.hpp"

namespace sluice::connect {
namespace {

sql::DataFrame rows_to_write(ClientSession& session, Message write) {
  if (write.has("clustering_columns")) sql::refuse("clusterBy");
  const sql::DataFrame frame = frame_of(session, write["input"]);
  if (streaming::is_streaming(frame.analyzed()->plan))
    sql::fail("CALL_ON_STREAMING_DATASET_UNSUPPORTED", "a stream is written with writeStream, not with write");
  return frame;
}

std::string save_mode_name(std::string_view mode) {
  constexpr std::string_view kPrefix = "SAVE_MODE_";
  const bool is_usual = mode == "SAVE_MODE_UNSPECIFIED" || mode == "SAVE_MODE_ERROR_IF_EXISTS";
  return is_usual ? "error" : sql::lower_case(mode.substr(kPrefix.size()));
}

/// The format "noop", by which a query is timed.
void run_and_discard(const sql::DataFrame& frame) {
  const auto query = frame.session()->query(frame.analyzed()->plan, "write noop");
  frame.session()->wait_for([&query] { (void)query->explain(sql::ExplainMode::analyze); });
}

std::string path_to_write(Message write, const sql::SourceOptions& options) {
  const std::optional<std::string> option = options.find("path");
  if (option && write.has("path"))
    sql::fail("_LEGACY_ERROR_TEMP_1306", "give save() a path or set the option, not both");
  std::string path = option.value_or(write.text("path"));
  if (path.empty()) sql::fail("_LEGACY_ERROR_TEMP_2047", "save() needs a path");
  return path;
}

sql::statement::TableDefinition table_to_create(Message write) {
  sql::statement::TableDefinition table{.format = format_named(write.text("provider")),
                                        .options = source_options(write)};
  for (const Message column : write.list("partitioning_columns")) {
    if (!column.has("unresolved_attribute")) sql::refuse("partitioning by a transform");
    const std::string& name = column["unresolved_attribute"].text("unparsed_identifier");
    const sql::syntax::Name parts = sql::parse_name(name);
    if (parts.size() > 1) sql::refuse(fmt::format("partitioning by a nested field (`{}`)", name));
    table.partition_columns.push_back(parts[0]);
  }
  // As with TBLPROPERTIES, the others mean nothing to a table of files.
  for (const auto& [name, value] : write.text_map("table_properties")) {
    if (name == "comment") table.comment = value;
    if (name == "location") table.location = value;
    if (name == "provider") table.format = format_named(value);
  }
  return table;
}

}  // namespace

void write_operation(ClientSession& session, Message write) {
  const std::string format = format_named(write.text("source"));
  const sql::DataFrame frame = rows_to_write(session, write);
  if (format == "noop" && !write.has("table")) return run_and_discard(frame);

  const sql::SourceOptions options = source_options(write);
  sql::DataFrameWriter writer(frame);
  writer.format(format).mode(save_mode_name(write.choice("mode")));
  writer.partition_by(write.texts("partitioning_columns")).sort_by(write.texts("sort_column_names"));
  for (const auto& [name, value] : options.entries) writer.option(name, value);
  if (write.has("bucket_by")) {
    const std::int64_t buckets = std::max<std::int64_t>(write["bucket_by"].integer("num_buckets"), 0);
    writer.bucket_by(static_cast<std::uint32_t>(buckets), write["bucket_by"].texts("bucket_column_names"));
  }

  if (!write.has("table")) return writer.save(path_to_write(write, options));
  const std::string& name = write["table"].text("table_name");
  if (write["table"].choice("save_method") == "TABLE_SAVE_METHOD_INSERT_INTO") return writer.insert_into(name);
  writer.save_as_table(name);
}

void write_operation_v2(ClientSession& session, Message write) {
  const std::string_view mode = write.choice("mode");
  const sql::syntax::RelationPtr rows = rows_to_write(session, write).relation();
  const sql::syntax::Name name = sql::parse_name(write.text("table_name"));
  if (mode == "MODE_CREATE" || mode == "MODE_REPLACE" || mode == "MODE_CREATE_OR_REPLACE") {
    if (mode == "MODE_REPLACE" && !session.sql->existing(session.sql->record_for(name, false)))
      sql::fail("TABLE_OR_VIEW_NOT_FOUND", fmt::format("there is no table `{}` to replace", write.text("table_name")));
    using enum sql::statement::IfExists;
    return sql::run(*session.sql, sql::statement::CreateTable{name, mode == "MODE_CREATE" ? fail : replace, false,
                                                              table_to_create(write), rows});
  }
  if (mode == "MODE_UNSPECIFIED") sql::refuse("writeTo without a mode");
  if (mode == "MODE_OVERWRITE" && !write["overwrite_condition"]["literal"].flag("boolean"))
    sql::refuse("overwriting the rows that meet a condition; use overwritePartitions(), or overwrite(lit(True))");
  sql::SourceOptions options = source_options(write);
  options.set("partitionOverwriteMode", mode == "MODE_OVERWRITE_PARTITIONS" ? "dynamic" : "static");
  sql::run(*session.sql,
           sql::statement::Insert{.table = name, .overwrite = mode != "MODE_APPEND", .by_name = true, .query = rows},
           options);
}

}  // namespace sluice::connect
