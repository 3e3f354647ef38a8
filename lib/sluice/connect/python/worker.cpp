#include "sluice/connect/python/worker.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>

#include "sluice/base/units.hpp"

namespace sluice::connect::python {

Worker::Worker(std::shared_ptr<ForkServer> server, storage::MemoryBudget* budget)
    : server_(std::move(server)), budget_(budget) {
  io::Descriptor theirs;
  channel_.emplace(theirs);
  id_ = server_->fork(theirs);
}

Worker::~Worker() {
  if (id_ != 0) server_->reap(id_);
}

void Worker::follow_thread() const {
  if (cpu_set_t cores; ::sched_getaffinity(0, sizeof cores, &cores) == 0)
    ::sched_setaffinity(id_, sizeof cores, &cores);
}

void Worker::send(Packet kind, std::string_view payload, WhileWaiting waiting) {
  try {
    channel_->send(kind, payload, waiting);
  } catch (const ChannelClosed&) {
    fail_as_dead();
  }
}

Packet Worker::receive(WhileWaiting waiting) {
  try {
    const Packet kind = channel_->receive([&] {
      waiting();
      measure_if_due();
    });
    if (kind == Packet::failed) fail_with_traceback(payload());
    measure_if_due();
    return kind;
  } catch (const ChannelClosed&) {
    fail_as_dead();
  }
}

bool Worker::abandon_job() noexcept {
  constexpr double kPatience = 0.1;
  const auto give_up_in_time = [start = Clock::now()] {
    if (seconds_since(start) > kPatience) throw ChannelClosed();
  };
  try {
    channel_->send(Packet::abandon, {}, give_up_in_time);
    while (channel_->receive(give_up_in_time) != Packet::abandon) give_up_in_time();
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

void Worker::measure_if_due() {
  const Clock::time_point start = Clock::now();
  if (start < next_measurement_) return;
  const std::optional<std::size_t> bytes = private_memory_of(id_);
  // Measuring walks the process's page tables, so a large one is measured less often.
  next_measurement_ = start + std::max<Clock::duration>(std::chrono::milliseconds(40), 50 * (Clock::now() - start));
  if (!bytes) {
    // A child of its own may be keeping its socket open.
    if (channel_->is_silent() && has_ended(id_)) throw ChannelClosed();
    return;
  }
  if (budget_ == nullptr) return;
  if (*bytes > budget_->limit()) {
    throw MemoryError(
        fmt::format("a Python worker has taken {}, and the rank's memory budget is {}; have the function "
                    "hold less at once, or raise --memory",
                    format_size(*bytes), format_size(budget_->limit())));
  }
  charge_ = {};
  charge_ = budget_->store(*bytes);
}

void Worker::fail_as_dead() {
  throw Error("a Python worker " + server_->reap(std::exchange(id_, 0)) + " while it was running a function");
}

}  // namespace sluice::connect::python
