#include "sluice/connect/streams/streams.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sluice/connect/streams/client_streams.hpp"
#include "sluice/streaming/query/registry.hpp"

namespace sluice::connect {
namespace {

using streaming::StreamingQuery;

streaming::Patience patience_of(Message wait) {
  streaming::Patience patience = interruptible();
  if (wait.has("timeout_ms")) patience.timeout = std::chrono::milliseconds(wait.integer("timeout_ms"));
  return patience;
}

StreamingQuery query_of(ClientSession& session, Message id) {
  const auto& queries = session.part<ClientStreams>().queries;
  const auto found = std::ranges::find(queries, id.text("run_id"), &StreamingQuery::run_id);
  if (found == queries.end())
    throw UsageError(fmt::format("the session has no streaming query {:.40}, or it ended long ago", id.text("id")));
  return *found;
}

void write_query_instance(const StreamingQuery& query, Draft into) {
  write_query_id(query, into["id"]);
  if (!query.name().empty()) into.set("name", query.name());
}

void run_query_command(ClientSession& session, Message command, Draft result) {
  const StreamingQuery query = query_of(session, command["query_id"]);
  write_query_id(query, result["query_id"]);
  const std::string_view kind = command.which("command");
  if (kind == "status") {
    const streaming::QueryStatus status = query.status();
    result[kind].set("status_message", status.message).set("is_data_available", status.is_data_available);
    result[kind].set("is_trigger_active", status.is_trigger_active).set("is_active", query.is_active());
  } else if (kind == "last_progress") {
    if (const auto last = query.last_progress()) result["recent_progress"].set("recent_progress_json", last->json());
  } else if (kind == "recent_progress") {
    for (const streaming::Progress& batch : query.recent_progress())
      result[kind].set("recent_progress_json", batch.json());
  } else if (kind == "stop") {
    while_released(session, [&] { query.stop(); });
  } else if (kind == "process_all_available") {
    while_released(session, [&] { query.process_all_available(interruptible()); });
  } else if (kind == "await_termination") {
    result[kind].set("terminated",
                     while_released(session, [&] { return query.await_termination(patience_of(command[kind])); }));
  } else if (kind == "explain") {
    result[kind].set("result", query.explain());
  } else if (kind == "exception") {
    const auto error = query.exception();
    if (!error) return;
    // The client drops what comes before the first colon.
    result[kind].set("exception_message", fmt::format("StreamingQueryException: {}", error->what()));
    result[kind].set("error_class", error->error_class());
  } else {
    sql::refuse("this command for a streaming query");
  }
}

void run_manager_command(ClientSession& session, Message command, Draft result) {
  const streaming::StreamingQueryManager manager = manager_of(session);
  const std::string_view kind = command.which("command");
  if (kind == "active") {
    const Draft all = result[kind];
    for (const StreamingQuery& query : manager.active()) write_query_instance(query, all["active_queries"]);
  } else if (kind == "get_query") {
    if (const auto query = manager.get(command.text(kind))) write_query_instance(*query, result["query"]);
  } else if (kind == "await_any_termination") {
    result[kind].set("terminated", while_released(session, [&] {
                       return manager.await_any_termination(patience_of(command[kind]));
                     }));
  } else if (kind == "reset_terminated") {
    manager.reset_terminated();
    result.set(kind, true);
  } else {
    sql::refuse("a listener to streaming queries that runs in the server");
  }
}

}  // namespace

streaming::Patience interruptible() {
  streaming::Patience patience;
  patience.check = [] {
    if (is_interrupted()) throw JobCancelled("the wait for a streaming query was interrupted");
  };
  return patience;
}

streaming::StreamingQueryManager manager_of(ClientSession& session) {
  return streaming::StreamingQueryManager(streaming::Registry::of(*session.sql));
}

void write_query_id(const StreamingQuery& query, Draft into) {
  into.set("id", query.id()).set("run_id", query.run_id());
}

void run_stream_command(ClientSession& session, Message command, Respond respond) {
  const std::string_view kind = command.which("command_type");
  if (kind == "write_stream_operation_start") return start_stream(session, command[kind], respond);
  if (kind == "streaming_query_listener_bus_command") return run_listener_command(session, command[kind], respond);
  respond([&](Draft response) {
    const Draft result = response[fmt::format("{}_result", kind)];
    (kind == "streaming_query_command" ? run_query_command : run_manager_command)(session, command[kind], result);
  });
}

}  // namespace sluice::connect
