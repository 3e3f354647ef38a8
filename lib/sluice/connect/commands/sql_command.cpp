// spark.sql(). A command runs now, and the client gets its rows, so that no later action runs it again.
#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/writer.h>

#include <algorithm>

#include "sluice/connect/commands/parts.hpp"
#include "sluice/connect/commands/view_files.hpp"
#include "sluice/connect/translate/persisted.hpp"
#include "sluice/connect/translate/translate.hpp"
#include "sluice/sql/columns/arrow.hpp"
#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/session/commands.hpp"
#include "sluice/sql/sources/arrow_io.hpp"
#include "sluice/sql/sources/spark_types.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::connect {
namespace {

sql::Parameters parameters_in(ClientSession& session, Message statement) {
  sql::Parameters parameters;
  for (const Message value : statement.list("pos_arguments"))
    parameters.emplace(std::to_string(parameters.size() + 1), expression_of(session, value));
  for (const Message entry : statement.list("named_arguments"))
    parameters.emplace(entry.text("key"), expression_of(session, entry["value"]));
  return parameters;
}

/// The DataFrames that stand for the placeholders of spark.sql("… {df}", df=…).
sql::syntax::rel::With frames_in(ClientSession& session, Message relation) {
  sql::syntax::rel::With frames;
  for (const Message reference : relation["with_relations"].list("references")) {
    if (!reference.has("subquery_alias")) continue;
    const Message alias = reference["subquery_alias"];
    frames.tables.push_back({alias.text("alias"), {}, frame_of(session, alias["input"]).relation()});
  }
  return frames;
}

void refresh_views_after(ClientSession& session, const std::string& text, const sql::Parameters& parameters) {
  if (std::ranges::none_of(session.sql->temporaries(), [](const auto& view) { return view.plan != nullptr; })) return;
  const sql::Statement statement = sql::parse_statement(text, session.sql->config.environment(), parameters);
  if (const auto* const refresh = std::get_if<sql::statement::Refresh>(&statement))
    return refresh_views(session, refresh->table.empty() ? "" : session.sql->get(refresh->table).full_name());
  if (std::holds_alternative<sql::statement::Insert>(statement) ||
      std::holds_alternative<sql::statement::Truncate>(statement) ||
      std::holds_alternative<sql::statement::CreateTable>(statement))
    refresh_tables_in_views(session);
}

/// A command's result is literals.
void write_local_relation(const sql::Plan& result, Draft into) {
  const sql::Schema schema = sql::schema_of(result);
  if (schema.empty()) return void(into.set("schema", sql::to_spark_json(schema)));
  const std::vector<sql::Exprs>& rows = result.as<sql::node::Values>()->rows;
  sql::Batch batch{{}, rows.size()};
  for (const sql::Field& field : schema) {
    sql::VectorBuilder column(field.type, rows.size());
    for (const sql::Exprs& row : rows) column.add_value(row[batch.columns.size()]->value);
    batch.columns.push_back(column.finish());
  }
  const auto arrow_schema = sql::to_arrow(schema);
  const auto stream = sql::checked(arrow::io::BufferOutputStream::Create());
  sql::checked(arrow::ipc::WriteRecordBatchStream({sql::to_arrow(batch, arrow_schema)},
                                                  arrow::ipc::IpcWriteOptions::Defaults(), stream.get()));
  into.set("data", sql::checked(stream->Finish())->ToString());
}

}  // namespace

void run_sql_command(ClientSession& session, Message command, Respond respond) {
  const Message input = command["input"];
  const Message root = input.has("with_relations") ? input["with_relations"]["root"] : input;
  if (!root.has("sql")) sql::refuse("SQL in the form that clients before Spark 4 send");
  const sql::syntax::rel::With frames = frames_in(session, input);
  const std::uint64_t clearings = session.sql->cache_clearings();
  const std::string& text = root["sql"].text("query");
  const sql::Parameters parameters = parameters_in(session, root["sql"]);
  const sql::PlanPtr result = sql::execute_command(*session.sql, text, parameters, frames);
  // Scripts expect spark.sql() itself to raise a query's errors. With no answer, the client keeps its own relation.
  if (!result) return void(frame_of(session, input));
  if (session.sql->cache_clearings() != clearings) unpersist_all(session);
  refresh_views_after(session, text, parameters);
  respond([&](Draft response) {
    write_local_relation(*result, response["sql_command_result"]["relation"]["local_relation"]);
  });
}

}  // namespace sluice::connect
