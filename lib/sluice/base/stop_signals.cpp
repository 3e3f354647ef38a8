#include "sluice/base/stop_signals.hpp"

#include <semaphore.h>

#include <atomic>
#include <csignal>

namespace sluice {
namespace {

sem_t arrived;  // unlike a condition variable, a signal handler may post it
std::atomic<int> first_signal{0};

void note(int signal) {
  int none = 0;
  if (first_signal.compare_exchange_strong(none, signal)) sem_post(&arrived);
}

}  // namespace

StopSignals::StopSignals(std::function<void(int)> on_signal) {
  sem_init(&arrived, 0, 0);
  first_signal = 0;
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1}) {
    struct sigaction current{};
    sigaction(signal, nullptr, &current);
    if (current.sa_handler == SIG_DFL && std::signal(signal, note) != SIG_ERR) caught_.push_back(signal);
  }
  watcher_ = std::thread([on_signal = std::move(on_signal)] {
    while (sem_wait(&arrived) != 0) {
    }
    if (first_signal != 0) on_signal(first_signal);
  });
}

StopSignals::~StopSignals() {
  for (const int signal : caught_) (void)std::signal(signal, SIG_DFL);
  sem_post(&arrived);
  watcher_.join();
}

}  // namespace sluice
