#include "sluice/executor/link.hpp"

#include <algorithm>

#include "sluice/base/backoff.hpp"
#include "sluice/serial/codec.hpp"

namespace sluice::executor {
namespace {
constexpr std::size_t kReleasesKept = 65'536;

/// Commands that list partitions or members grow with the ranks, so sending each rank a copy would cost their square.
std::size_t largest_direct_command(int ranks) {
  return std::clamp<std::size_t>(kMiB / static_cast<std::size_t>(ranks), kKiB, 256 * kKiB);
}

std::optional<std::variant<command::Release, command::Retract>> as_release(const Command& command) {
  if (const auto* release = std::get_if<command::Release>(&command)) return *release;
  if (const auto* retract = std::get_if<command::Retract>(&command)) return *retract;
  return std::nullopt;
}

}  // namespace

Link::Link(comm::World& world, const SiteOptions& options)
    : world_(world), executor_(world, options, [this](Report report) { deliver(std::move(report)); }) {
  if (world.size() > 1) mailbox_.emplace(world);
}

void Link::send(int rank, Command command) {
  if (rank == world_.rank())
    send_local(std::move(command));
  else
    send_remote(rank, encode_command(command));
}

void Link::send_all(Command command) {
  if (const auto release = as_release(command); release && world_.recoverable()) {
    ++releases_sent_;
    last_releases_.push_back(*release);
    if (last_releases_.size() > kReleasesKept) last_releases_.pop_front();
  }
  if (mailbox_) {
    SharedBytes bytes = encode_command(command);
    if (bytes.size() > largest_direct_command(world_.size())) {
      command = command::Relay{std::exchange(bytes, encode_command(command::Relay{}))};
    }
    for (int rank = 1; rank < world_.size(); ++rank) send_remote(rank, bytes);
  }
  send_local(std::move(command));
}

void Link::deliver(Report report) {
  if (closed_) return;
  if (const std::scoped_lock lock(mutex_); recovering_) {
    if (auto* ended = std::get_if<report::TasksEnded>(&report)) held_reports_.push_back(std::move(*ended));
    return;
  }
  if (supervisor_ != nullptr)
    supervisor_->receive(kDriverRank, std::move(report));
  else
    send_remote(kDriverRank, encode_report(report));
}

void Link::send_remote(int rank, SharedBytes bytes) {
  mailbox_->send(rank, std::move(bytes));
  // An answer is likely, and a long message needs polling to leave.
  const std::scoped_lock lock(mutex_);
  rouse_ = true;
  roused_.notify_one();
}

void Link::send_local(Command command) {
  const std::scoped_lock lock(mutex_);
  if (recovering_) return;
  if (inbox_.empty() && !obeying_ && Executor::is_immediate(command)) {
    obey_here(std::move(command));
    return;
  }
  inbox_.push_back(std::move(command));
  rouse_ = true;
  roused_.notify_one();
}

void Link::ask_to_stop(int status) {
  wanted_status_ = status;
  deliver(report::StopWanted{status});
}

command::Stop Link::serve() {
  Backoff backoff;
  while (!stop_) {
    try {
      if (poll())
        backoff.restart();
      else
        sleep(mailbox_ ? backoff.pause() : std::chrono::hours(1));
    } catch (const comm::PeerLost&) {
      recover();
    }
  }
  closed_ = true;
  if (mailbox_) mailbox_->suspend();
  return *stop_;
}

bool Link::poll() {
  std::unique_lock lock(mutex_);
  const bool roused = std::exchange(rouse_, false);
  if (!inbox_.empty()) {
    Command command = std::move(inbox_.front());
    inbox_.pop_front();
    obeying_ = true;
    lock.unlock();
    obey(std::move(command));
    lock.lock();
    obeying_ = false;
    return true;
  }
  lock.unlock();
  if (!mailbox_) return false;

  const auto [message, progressed] = mailbox_->poll();
  if (message && supervisor_ != nullptr) supervisor_->receive(message->from, decode_report(message->bytes));
  if (message && supervisor_ == nullptr) obey(decode_command(message->bytes));
  return progressed || roused;
}

void Link::obey(Command command) {
  if (auto* relay = std::get_if<command::Relay>(&command))
    command = decode_command(comm::broadcast(world_, kDriverRank, std::move(relay->command)));
  if (const auto* stop = std::get_if<command::Stop>(&command)) {
    executor_.end_all_stages();
    comm::agree_to_end(world_);
    stop_ = *stop;
  } else {
    obey_here(std::move(command));
  }
}

void Link::obey_here(Command command) {
  if (as_release(command)) ++releases_obeyed_;
  executor_.obey(std::move(command));
}

void Link::sleep(Clock::duration duration) {
  if (duration == Clock::duration::zero()) {
    give_way();
    return;
  }
  std::unique_lock lock(mutex_);
  roused_.wait_for(lock, duration, [this] { return rouse_; });
}

Link::Survivor Link::take_stock() {
  Survivor own{world_.rank(), releases_obeyed_, executor_.keep_only_running_tasks()};
  const std::scoped_lock lock(mutex_);
  for (const report::TasksEnded& batch : held_reports_)
    for (const TaskReport& task : batch.tasks)
      if (!std::ranges::contains(own.running, task.attempt_id, &SurvivingTask::attempt_id))
        own.running.push_back({own.rank, task.stage, task.index, task.attempt_id, task.cores});
  return own;
}

std::vector<Link::Survivor> Link::regroup(std::vector<int>& lost) {
  for (;;) {
    std::ranges::copy(world_.repair(), std::back_inserter(lost));
    if (std::ranges::count(lost, kDriverRank) > 0) throw DriverLost();
    try {
      std::vector<Survivor> survivors;
      for (const SharedBytes& each : comm::gather(world_, serial::to_bytes(take_stock())))
        survivors.push_back(serial::from_bytes<Survivor>(each));
      return survivors;
    } catch (const comm::PeerLost&) {
      // Another rank has died.
    }
  }
}

void Link::resume(std::span<const Survivor> survivors) {
  mailbox_->resume();
  {
    const std::scoped_lock lock(mutex_);
    recovering_ = false;
  }
  for (const Survivor& survivor : survivors) {
    const std::uint64_t missed = std::min<std::uint64_t>(releases_sent_ - survivor.releases, last_releases_.size());
    for (std::size_t i = last_releases_.size() - missed; i < last_releases_.size(); ++i)
      std::visit([&](auto release) { send(survivor.rank, release); }, last_releases_[i]);
  }
}

void Link::recover() {
  if (!world_.recoverable()) throw comm::PeerLost();
  mailbox_->suspend();
  {
    const std::scoped_lock lock(mutex_);
    recovering_ = true;
    obeying_ = false;
    inbox_.clear();
  }
  executor_.give_up_gang();
  std::vector<int> lost;
  const std::vector<Survivor> survivors = regroup(lost);
  std::vector<SurvivingTask> running;
  for (const Survivor& survivor : survivors) std::ranges::copy(survivor.running, std::back_inserter(running));
  supervisor_ != nullptr ? supervisor_->recover(lost, running, [&] { resume(survivors); }) : resume({});

  for (report::TasksEnded& batch : std::exchange(held_reports_, {})) deliver(std::move(batch));
  if (wanted_status_ != 0) ask_to_stop(wanted_status_);
}

}  // namespace sluice::executor
