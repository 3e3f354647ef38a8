// Signals as a queue. sluice::run leaves alone those that a program handles itself.
#pragma once
#include <csignal>
#include <initializer_list>

namespace sluice::connect::command {

inline constexpr int kSignalStatusBase = 128;
inline constexpr int kInterruptedStatus = kSignalStatusBase + SIGINT;

struct Signal {
  int number;
  /// A terminal sends those to the whole process group.
  bool is_from_keyboard;
};

/// From now on these do nothing but wait for next_signal().
void queue_signals(std::initializer_list<int> signals);
[[nodiscard]] Signal next_signal();
/// Whether next_signal() has given SIGINT.
[[nodiscard]] bool was_interrupted();

}  // namespace sluice::connect::command
