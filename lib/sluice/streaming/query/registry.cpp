#include "sluice/streaming/query/registry.hpp"

#include <algorithm>
#include <ranges>

#include "sluice/base/clock.hpp"
#include "sluice/base/log.hpp"
#include "sluice/sql/session/session_state.hpp"

namespace sluice::streaming {
namespace {

template <class T>
std::vector<std::shared_ptr<T>> living(std::mutex& mutex, std::vector<std::weak_ptr<T>>& all) {
  std::vector<std::shared_ptr<T>> alive;
  const std::scoped_lock lock(mutex);
  std::erase_if(all, [](const std::weak_ptr<T>& each) { return each.expired(); });
  for (const std::weak_ptr<T>& each : all)
    if (std::shared_ptr<T> held = each.lock()) alive.push_back(std::move(held));
  return alive;
}

}  // namespace

bool wait_patiently(std::condition_variable& changed, std::unique_lock<std::mutex>& lock, const Patience& patience,
                    FunctionRef<bool()> done) {
  constexpr std::chrono::duration<double> kSlice{0.05};
  for (const Clock::time_point start = Clock::now(); !done();) {
    const auto left =
        patience.timeout ? *patience.timeout - std::chrono::duration<double>(Clock::now() - start) : kSlice;
    if (left.count() <= 0) return false;
    if (changed.wait_for(lock, std::min(left, kSlice), done) || !patience.check) continue;
    lock.unlock();
    patience.check();
    lock.lock();
  }
  return true;
}

const std::shared_ptr<Registry>& Registry::of(sql::SessionState& session) {
  if (!session.streams) session.streams = std::make_shared<Registry>();
  return session.streams;
}

void Registry::add(const std::shared_ptr<Execution>& handle) {
  const std::scoped_lock lock(mutex_);
  queries_.push_back(handle);
}

void Registry::add(const std::shared_ptr<const Listener>& listener) {
  const std::scoped_lock lock(mutex_);
  listeners_.push_back(listener);
}

std::vector<StreamingQuery> Registry::queries() {
  return std::vector<StreamingQuery>(
      std::from_range,
      living(mutex_, queries_) | std::views::transform([](const auto& each) { return StreamingQuery(each); }));
}

void Registry::tell(FunctionRef<QueryEvent()> make) {
  const auto listeners = living(mutex_, listeners_);
  if (listeners.empty()) return;
  const QueryEvent event = make();
  for (const auto& listener : listeners) {
    try {
      (*listener)(event);
    } catch (...) {
      notify("a listener to streaming queries threw: " + current_error_message());
    }
  }
}

void Registry::note_end(const std::optional<sql::SqlError>& failure) {
  const std::scoped_lock lock(mutex_);
  any_ended_ = true;
  if (failure) last_failure_ = failure;
  changed_.notify_all();
}

bool Registry::await_end(const Patience& patience) {
  std::unique_lock lock(mutex_);
  const bool ended = wait_patiently(changed_, lock, patience, [this] { return any_ended_; });
  if (last_failure_) throw sql::SqlError(*last_failure_);
  return ended;
}

void Registry::forget_ends() {
  const std::scoped_lock lock(mutex_);
  any_ended_ = false;
  last_failure_.reset();
}

std::vector<StreamingQuery> StreamingQueryManager::active() const {
  std::vector<StreamingQuery> queries = registry_->queries();
  std::erase_if(queries, [](const StreamingQuery& query) { return !query.is_active(); });
  return queries;
}

std::optional<StreamingQuery> StreamingQueryManager::get(const std::string& id) const {
  for (const StreamingQuery& query : active())
    if (query.id() == id) return query;
  return std::nullopt;
}

bool StreamingQueryManager::await_any_termination(const Patience& patience) const {
  return registry_->await_end(patience);
}
void StreamingQueryManager::reset_terminated() const { registry_->forget_ends(); }

std::shared_ptr<const StreamingQueryManager::Listener> StreamingQueryManager::add_listener(Listener listener) const {
  auto held = std::make_shared<const Listener>(std::move(listener));
  registry_->add(held);
  return held;
}

}  // namespace sluice::streaming
