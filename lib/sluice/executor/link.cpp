#include "sluice/executor/link.hpp"

#include <algorithm>

#include "sluice/base/backoff.hpp"

namespace sluice::executor {
namespace {
constexpr std::size_t kLargestDirectCommand = 256 * kKiB;
}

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
  if (mailbox_) {
    SharedBytes bytes = encode_command(command);
    if (bytes.size() > kLargestDirectCommand) {
      command = command::Relay{std::exchange(bytes, encode_command(command::Relay{}))};
    }
    for (int rank = 1; rank < world_.size(); ++rank) send_remote(rank, bytes);
  }
  send_local(std::move(command));
}

void Link::deliver(Report report) {
  if (closed_) return;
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
    executor_.obey(std::move(command));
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
    (void)comm::agree_on_error(world_, std::nullopt);
    stop_ = *stop;
  } else {
    executor_.obey(std::move(command));
  }
}

void Link::sleep(Clock::duration duration) {
  if (duration == Clock::duration::zero()) {
    std::this_thread::yield();
    return;
  }
  std::unique_lock lock(mutex_);
  roused_.wait_for(lock, duration, [this] { return rouse_; });
}

void Link::recover() {
  if (!world_.recoverable()) throw comm::PeerLost();
  mailbox_->suspend();
  {
    const std::scoped_lock lock(mutex_);
    recovering_ = true;
    obeying_ = false;
    inbox_.clear();
    executor_.end_all_stages();
  }
  const std::vector<int> lost = world_.repair();
  if (std::ranges::count(lost, kDriverRank) > 0) throw DriverLost();

  const auto resume = [this] {
    mailbox_->resume();
    const std::scoped_lock lock(mutex_);
    recovering_ = false;
  };
  supervisor_ != nullptr ? supervisor_->recover(lost, resume) : resume();
  if (wanted_status_ != 0) ask_to_stop(wanted_status_);
}

}  // namespace sluice::executor
