#include "signals.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <tuple>

#include "sluice/io/descriptor.hpp"

namespace sluice::connect::command {
namespace {

std::array<int, 2> signal_pipe{-1, -1};
bool interrupted = false;

void enqueue(int number, siginfo_t* details, void* /*context*/) {
  const int saved = errno;
  const Signal signal{number, (number == SIGINT || number == SIGQUIT) && details->si_code == SI_KERNEL};
  std::ignore = ::write(signal_pipe[1], &signal, sizeof signal);
  errno = saved;
}

}  // namespace

void queue_signals(std::initializer_list<int> signals) {
  // Only the driver reads it, so it may fill up.
  if (signal_pipe[0] < 0 &&
      (::pipe2(signal_pipe.data(), O_CLOEXEC) != 0 || ::fcntl(signal_pipe[1], F_SETFL, O_NONBLOCK) != 0))
    io::throw_file_error("make", "a pipe");
  struct sigaction action{};
  action.sa_sigaction = enqueue;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_NOCLDSTOP;
  for (const int signal : signals) ::sigaction(signal, &action, nullptr);
}

Signal next_signal() {
  Signal signal{};
  if (io::retry_interrupted([&] { return ::read(signal_pipe[0], &signal, sizeof signal); }) < 0)
    io::throw_file_error("read", "the pipe of signals");
  interrupted |= signal.number == SIGINT;
  return signal;
}

bool was_interrupted() { return interrupted; }

}  // namespace sluice::connect::command
