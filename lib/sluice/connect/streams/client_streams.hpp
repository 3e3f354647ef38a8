// A session's streaming queries, and the commands for them. The session's mutex is held for all of these.
#pragma once
#include <atomic>
#include <boost/scope/scope_exit.hpp>

#include "sluice/connect/streams/streams.hpp"
#include "sluice/streaming/query/streaming_query.hpp"

namespace sluice::connect {

/// A part of the session. Freeing it stops the queries.
struct ClientStreams {
  /// Oldest first. Those that have ended stay for a while, as the client may still ask about them.
  std::vector<streaming::StreamingQuery> queries;
  /// Changes when the client's listeners are to get no more events.
  std::atomic<std::uint64_t> listener_turn = 0;
};

/// A WriteStreamOperationStart.
void start_stream(ClientSession& session, Message start, Respond respond);
/// A StreamingQueryListenerBusCommand. Adding the listener sends events until it is removed.
void run_listener_command(ClientSession& session, Message command, Respond respond);

/// Lets go of the session's mutex while it waits.
auto while_released(ClientSession& session, auto wait) {
  session.sql->mutex.unlock();
  const boost::scope::scope_exit take_back([&session] { session.sql->mutex.lock(); });
  return wait();
}

/// Until the operation is interrupted.
[[nodiscard]] streaming::Patience interruptible();
[[nodiscard]] streaming::StreamingQueryManager manager_of(ClientSession& session);
/// A StreamingQueryInstanceId.
void write_query_id(const streaming::StreamingQuery& query, Draft into);

}  // namespace sluice::connect
