// writeStream.
#include <fmt/format.h>

#include <algorithm>

#include "sluice/connect/python/batch_function.hpp"
#include "sluice/connect/streams/client_streams.hpp"
#include "sluice/connect/translate/observations.hpp"
#include "sluice/connect/translate/translate.hpp"
#include "sluice/io/output_names.hpp"
#include "sluice/streaming/query/data_stream.hpp"

namespace sluice::connect {
namespace {

constexpr std::size_t kMostQueriesKept = 100;

streaming::Trigger trigger_of(Message start) {
  const std::string_view kind = start.which("trigger");
  if (kind == "continuous_checkpoint_interval") sql::refuse("continuous processing");
  if (kind == "processing_time_interval") return streaming::Trigger::processing_time(start.text(kind));
  if (kind == "available_now") return streaming::Trigger::available_now();
  return kind == "once" ? streaming::Trigger::once() : streaming::Trigger();
}

/// The session outlives its queries.
streaming::DataStreamWriter::StoppableBatchFunction python_for_each_batch(ClientSession& session, Message function) {
  if (!function.has("python_function")) sql::refuse("foreachBatch with a function in Scala");
  return [&session, python = std::make_shared<BatchFunction>(session, function["python_function"])](
             const sql::DataFrame& rows, std::int64_t batch_id, const std::stop_token& stop) {
    const std::string frame_id = io::unique_suffix();
    {
      const std::scoped_lock lock(session.sql->mutex);
      session.frames.emplace(frame_id, sql::DataFrame(session.sql, rows.analyzed()));
    }
    const boost::scope::scope_exit forget([&] {
      const std::scoped_lock lock(session.sql->mutex);
      session.frames.erase(frame_id);
    });
    const std::stop_callback on_stop(stop, [&python] { python->cancel(); });
    python->call(frame_id, batch_id);
  };
}

}  // namespace

void start_stream(ClientSession& session, Message start, Respond respond) {
  if (start.has("foreach_writer")) sql::refuse("foreach, which takes a stream a row at a time (foreachBatch is there)");
  if (start.has("clustering_column_names")) sql::refuse("clusterBy");
  Observations observations;
  streaming::DataStreamWriter writer = frame_of(session, start["input"]).write_stream();
  if (!observations.found.empty()) sql::refuse("observe() on a stream");
  writer.format(start.text("format")).query_name(start.text("query_name")).trigger(trigger_of(start));
  writer.partition_by(start.texts("partitioning_column_names"));
  for (const auto& [name, value] : start.text_map("options")) writer.option(name, value);
  if (!start.text("output_mode").empty()) writer.output_mode(start.text("output_mode"));
  if (start.has("foreach_batch")) writer.for_each_batch(python_for_each_batch(session, start["foreach_batch"]));
  const streaming::StreamingQuery query =
      start.has("table_name") ? writer.to_table(start.text("table_name")) : writer.start(start.text("path"));

  auto& queries = session.part<ClientStreams>().queries;
  const auto ended = std::ranges::find_if_not(queries, &streaming::StreamingQuery::is_active);
  if (queries.size() >= kMostQueriesKept && ended != queries.end()) queries.erase(ended);
  queries.push_back(query);
  respond([&query](Draft response) {
    const Draft result = response["write_stream_operation_start_result"];
    write_query_id(query, result["query_id"]);
    result.set("name", query.name());
    result.set("query_started_event_json",
               streaming::QueryEvent::now(streaming::QueryEvent::Kind::started, query.identity()).json);
  });
}

}  // namespace sluice::connect
