#include "sluice/io/subprocess.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <thread>

#include "sluice/io/buffer.hpp"
#include "sluice/io/child_process.hpp"
#include "sluice/io/line_splitter.hpp"

namespace sluice::io {
namespace {
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kCancelInterval = 100ms;

/// write(2), except that a pipe with no reader gives only EPIPE. How the program handles SIGPIPE is not ours to change.
ssize_t write_without_sigpipe(const Descriptor& pipe, std::string_view bytes) {
  sigset_t sigpipe;
  sigemptyset(&sigpipe);
  sigaddset(&sigpipe, SIGPIPE);
  sigset_t previous;
  ::pthread_sigmask(SIG_BLOCK, &sigpipe, &previous);
  const ssize_t count = ::write(pipe.number(), bytes.data(), bytes.size());
  const int error = errno;
  const timespec no_wait{};
  if (count < static_cast<ssize_t>(bytes.size())) {
    retry_interrupted([&] { return ::sigtimedwait(&sigpipe, nullptr, &no_wait); });
  }
  ::pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  errno = error;
  return count;
}

bool is_transient(int error) { return error == EAGAIN || error == EINTR; }

}  // namespace

struct Subprocess::State {
  State(const Command& command, std::function<void(std::span<const std::string_view>)> consume,
        std::function<void()> check)
      : consume_lines(std::move(consume)), check_cancelled(std::move(check)), child(command) {}

  /// Waits until either pipe is ready and serves it, so that a full one never stalls the other.
  void exchange(std::string_view& unsent) {
    check_cancelled_if_due();
    std::array<pollfd, 2> pipes{{{child.input().number(), POLLOUT, 0}, {child.output().number(), POLLIN, 0}}};
    if (::poll(pipes.data(), pipes.size(), static_cast<int>(kCancelInterval.count())) < 0 && !is_transient(errno)) {
      child.fail("wait for", errno);
    }
    if (pipes[0].revents != 0) send(unsent);
    if (pipes[1].revents != 0) receive();
  }

  void send(std::string_view& unsent) {
    const ssize_t count = write_without_sigpipe(child.input(), unsent);
    if (count >= 0) {
      unsent.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EPIPE) {
      child.input() = Descriptor();
    } else if (!is_transient(errno)) {
      child.fail("write to", errno);
    }
  }

  void receive() {
    const std::span<char> space = lines.space();
    const ssize_t count = ::read(child.output().number(), space.data(), space.size());
    if (count > 0) {
      lines.add(static_cast<std::size_t>(count));
    } else if (count == 0) {
      child.output() = Descriptor();
      lines.finish();
    } else if (!is_transient(errno)) {
      child.fail("read from", errno);
    }
  }

  void check_cancelled_if_due() {
    if (Clock::now() < next_check) return;
    next_check = Clock::now() + kCancelInterval;
    check_cancelled();
  }

  std::function<void(std::span<const std::string_view>)> consume_lines;
  std::function<void()> check_cancelled;
  Clock::time_point next_check = Clock::now() + kCancelInterval;
  LineSplitter lines{consume_lines};
  WriteBuffer buffer{[this](std::string_view unsent) {
    while (!unsent.empty() && child.input().is_open()) exchange(unsent);
  }};
  ChildProcess child;
};

Subprocess::Subprocess(const Command& command, std::function<void(std::span<const std::string_view>)> consume_lines,
                       std::function<void()> check_cancelled)
    : state_(std::make_unique<State>(command, std::move(consume_lines), std::move(check_cancelled))) {}

Subprocess::~Subprocess() = default;

void Subprocess::write(std::string_view bytes) { state_->buffer.write(bytes); }

void Subprocess::finish() {
  State& state = *state_;
  state.buffer.flush();
  state.child.input() = Descriptor();
  std::string_view nothing;
  while (state.child.output().is_open()) state.exchange(nothing);
  // A child nearly always exits as it closes its output, so the first pauses are short.
  for (auto pause = 50us; !state.child.has_exited(); pause = std::min<std::chrono::microseconds>(2 * pause, 20ms)) {
    state.check_cancelled_if_due();
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace sluice::io
