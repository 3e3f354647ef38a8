// Sends the events of a session's queries to the listeners in its client.
#include <deque>

#include "sluice/connect/streams/client_streams.hpp"
#include "sluice/streaming/query/registry.hpp"

namespace sluice::connect {
namespace {

using streaming::QueryEvent;

/// A client that falls further behind loses the oldest, as it would from Spark's listener bus.
constexpr std::size_t kMostEventsWaiting = 10'000;

struct EventQueue {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<QueryEvent> events;

  void add(const QueryEvent& event) {
    if (event.kind == QueryEvent::Kind::started) return;  // the answer to the start has it
    const std::scoped_lock lock(mutex);
    if (events.size() == kMostEventsWaiting) events.pop_front();
    events.push_back(event);
    changed.notify_one();
  }
};

const char* event_type_name(QueryEvent::Kind kind) {
  if (kind == QueryEvent::Kind::progress) return "QUERY_PROGRESS_EVENT";
  return kind == QueryEvent::Kind::idle ? "QUERY_IDLE_EVENT" : "QUERY_TERMINATED_EVENT";
}

}  // namespace

void run_listener_command(ClientSession& session, Message command, Respond respond) {
  constexpr std::string_view kResult = "streaming_query_listener_events_result";
  std::atomic<std::uint64_t>& turn = session.part<ClientStreams>().listener_turn;
  const std::uint64_t own_turn = ++turn;
  if (!command.has("add_listener_bus_listener")) return;
  const auto queue = std::make_shared<EventQueue>();
  const auto listener = manager_of(session).add_listener([queue](const QueryEvent& event) { queue->add(event); });
  respond([&](Draft response) { response[kResult].set("listener_bus_listener_added", true); });
  while_released(session, [&] {
    for (;;) {
      std::unique_lock lock(queue->mutex);
      (void)streaming::wait_patiently(queue->changed, lock, interruptible(),
                                      [&] { return !queue->events.empty() || turn != own_turn; });
      const std::deque<QueryEvent> events = std::exchange(queue->events, {});
      lock.unlock();
      // The client deadlocks if an event arrives while it removes its last listener.
      if (turn != own_turn) return;
      respond([&](Draft response) {
        for (const QueryEvent& event : events)
          response[kResult]["events"].set("event_json", event.json).set("event_type", event_type_name(event.kind));
      });
    }
  });
}

}  // namespace sluice::connect
