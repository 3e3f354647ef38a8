// Messages of any size between two ranks, delivered in the order sent.
#pragma once
#include <memory>
#include <optional>

#include "sluice/base/buffer.hpp"
#include "sluice/comm/world.hpp"

namespace sluice::comm {

struct Message {
  int from;
  SharedBytes bytes;
};

/// Any thread may send. One thread makes all other calls, and must poll, or be in a collective, for large messages to
/// leave.
class Mailbox {
 public:
  /// The world must be launched().
  explicit Mailbox(World& world);
  ~Mailbox();

  /// Never blocks, and never throws for a lost rank: poll() does that.
  void send(int to, SharedBytes bytes);

  struct Polled {
    std::optional<Message> message;
    bool progressed = false;  ///< some bytes came or went, so it is worth polling again at once
  };
  [[nodiscard]] Polled poll();

  /// Forgets every message under way, and discards those sent until resume(). Call it before repairing the world.
  void suspend();
  void resume();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice::comm
