#include "sluice/streaming/query/execution.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sluice/base/log.hpp"
#include "sluice/rdd/context.hpp"
#include "sluice/scheduler/driver.hpp"
#include "sluice/scheduler/unresumed.hpp"
#include "sluice/streaming/input/durations.hpp"

namespace sluice::streaming {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kRecentBatches = 100;
/// Between looks at sources that have nothing; it doubles from the one to the other.
constexpr auto kShortestNap = 1ms;
constexpr auto kLongestNap = 32ms;
constexpr auto kIdleEventEvery = 10s;

thread_local const Execution* running_here = nullptr;

}  // namespace

Trigger Trigger::processing_time(std::string_view interval) {
  return processing_time(std::chrono::microseconds(microseconds_in(interval, "The trigger's interval")));
}

Execution::Execution(Setup setup)
    : batches_(std::move(setup.batches)),
      context_(batches_->context()),
      registry_(std::move(setup.registry)),
      identity_{batches_->query_id(), random_uuid(), std::move(setup.name)},
      trigger_(setup.trigger),
      plan_text_(std::move(setup.plan_text)) {}

StreamingQuery Execution::start(Setup setup) {
  const auto shared = std::make_shared<Execution>(std::move(setup));
  shared->registry_->tell([&] { return QueryEvent::now(QueryEvent::Kind::started, shared->identity_); });
  // The handles count apart from the thread, which may be the one that drops the last of them.
  const std::shared_ptr<Execution> handle(shared.get(), [owner = shared](Execution* execution) mutable {
    if (execution->thread_.joinable()) {
      execution->stop();
      running_here == execution ? execution->thread_.detach() : execution->thread_.join();
    }
    owner.reset();
  });
  shared->registry_->add(handle);
  shared->thread_ = std::thread([shared] { shared->run(); });
  return StreamingQuery(handle);
}

void Execution::run() {
  running_here = this;
  const scheduler::Unresumed unresumed;
  context_.set_job_group(identity_.run_id, "stream " + identity_.title());
  std::optional<sql::SqlError> failure;
  try {
    run_triggers();
  } catch (...) {
    if (!stop_.stop_requested()) {
      failure.emplace("STREAM_FAILED", fmt::format("Query [id = {}, runId = {}] terminated with exception: {}",
                                                   identity_.id, identity_.run_id, current_error_message()));
      notify(fmt::format("the stream {} has failed: {}", identity_.title(), current_error_message()));
    }
  }
  batches_.reset();
  std::unique_lock lock(mutex_);
  status_ = {failure ? "Terminated with exception: " + failure->message() : "Stopped"};
  failure_ = failure;
  active_ = false;
  lock.unlock();
  registry_->note_end(failure);
  registry_->tell([&] { return QueryEvent::terminated(identity_, failure.transform(&sql::SqlError::what)); });
  lock.lock();
  ended_ = true;
  changed_.notify_all();
}

void Execution::run_triggers() {
  const bool is_endless = trigger_.kind == Trigger::Kind::processing_time;
  const bool is_once = trigger_.kind == Trigger::Kind::once;
  if (!is_endless)
    for (const auto& source : batches_->sources()) source->freeze();
  for (auto nap = kShortestNap; !stop_.stop_requested();) {
    std::unique_lock lock(mutex_);
    const std::uint64_t asked = asked_;
    const bool hurried = !is_endless || asked > answered_;
    lock.unlock();
    const std::int64_t began = microseconds_now();
    const bool worked = run_trigger({hurried, is_once});
    const bool caught_up = !worked && std::ranges::none_of(batches_->sources(), &Source::is_settling);
    if (!is_endless && (caught_up || (worked && is_once))) break;

    lock.lock();
    if (caught_up) answered_ = asked;
    changed_.notify_all();
    nap = worked ? kShortestNap : std::min(2 * nap, kLongestNap);
    if (const std::int64_t interval = trigger_.interval.count(); interval > 0) {
      status_ = {"Waiting for next trigger", worked};
      const std::chrono::microseconds left((began / interval + 1) * interval - microseconds_now());
      changed_.wait_for(lock, left, [this] { return stop_.stop_requested(); });
    } else if (!worked) {
      status_ = {"Waiting for data to arrive"};
      changed_.wait_for(lock, nap, [&] { return stop_.stop_requested() || asked_ != asked; });
    }
  }
  if (is_endless) return;
  for (const auto& source : batches_->sources())
    if (const auto left = source->unfinished()) notify(fmt::format("{}, so it is left for a later run", *left));
}

bool Execution::run_trigger(Demand demand) {
  const Clock::time_point start = Clock::now();
  const std::optional<Intent> intent = batches_->next(demand);
  if (!intent) {
    if (start - last_event_ < kIdleEventEvery) return false;
    last_event_ = start;
    registry_->tell([this] { return QueryEvent::now(QueryEvent::Kind::idle, identity_); });
    return false;
  }
  const double finding_seconds = seconds_since(start);
  set_status({"Processing new data", true, true});
  Progress progress = batches_->run(*intent, stop_.get_token());
  progress.query = identity_;
  progress.seconds = seconds_since(start);
  progress.finding_seconds = finding_seconds;
  progress.seconds_since_last_trigger = std::chrono::duration<double>(start - last_trigger_.value_or(start)).count();
  last_trigger_ = last_event_ = start;
  report(std::move(progress));
  return true;
}

void Execution::report(Progress progress) {
  event::BatchEnded ended{identity_.title(), progress.batch_id, progress.seconds, progress.input_rows};
  for (const OperatorProgress& state : progress.state_operators) {
    ended.late_rows += state.late_rows;
    ended.state_rows += state.rows;
    ended.state_bytes += state.bytes;
  }
  if (progress.watermark) ended.watermark = iso_time(*progress.watermark);
  context_.driver()->announce(std::move(ended));
  {
    const std::scoped_lock lock(mutex_);
    if (recent_.size() == kRecentBatches) recent_.pop_front();
    recent_.push_back(progress);
  }
  registry_->tell([&progress] { return QueryEvent::of(progress); });
}

void Execution::set_status(QueryStatus status) {
  const std::scoped_lock lock(mutex_);
  status_ = std::move(status);
}

void Execution::stop() {
  std::unique_lock lock(mutex_);
  stop_.request_stop();
  changed_.notify_all();
  if (running_here == this) return;
  // A job may start just after the group is cancelled.
  Patience patience;
  patience.check = [this] { context_.cancel_job_group(identity_.run_id); };
  (void)wait_patiently(changed_, lock, patience, [this] { return ended_; });
}

bool Execution::wait(const Patience& patience, FunctionRef<bool()> done) {
  if (running_here == this) throw UsageError("a streaming query cannot wait for itself");
  std::unique_lock lock(mutex_);
  const bool in_time = wait_patiently(changed_, lock, patience, [&] { return ended_ || done(); });
  if (failure_) throw sql::SqlError(*failure_);
  return in_time;
}

const QueryIdentity& StreamingQuery::identity() const { return execution_->identity_; }
const std::string& StreamingQuery::explain() const { return execution_->plan_text_; }
void StreamingQuery::stop() const { execution_->stop(); }

bool StreamingQuery::is_active() const {
  const std::scoped_lock lock(execution_->mutex_);
  return execution_->active_;
}

QueryStatus StreamingQuery::status() const {
  const std::scoped_lock lock(execution_->mutex_);
  return execution_->status_;
}

std::optional<Progress> StreamingQuery::last_progress() const {
  const std::scoped_lock lock(execution_->mutex_);
  return execution_->recent_.empty() ? std::nullopt : std::optional(execution_->recent_.back());
}

std::vector<Progress> StreamingQuery::recent_progress() const {
  const std::scoped_lock lock(execution_->mutex_);
  return {execution_->recent_.begin(), execution_->recent_.end()};
}

std::optional<sql::SqlError> StreamingQuery::exception() const {
  const std::scoped_lock lock(execution_->mutex_);
  return execution_->failure_;
}

bool StreamingQuery::await_termination(const Patience& patience) const {
  return execution_->wait(patience, [] { return false; });
}

bool StreamingQuery::process_all_available(const Patience& patience) const {
  std::unique_lock lock(execution_->mutex_);
  const std::uint64_t turn = ++execution_->asked_;
  execution_->changed_.notify_all();
  lock.unlock();
  return execution_->wait(patience, [&] { return execution_->answered_ >= turn; });
}

}  // namespace sluice::streaming
