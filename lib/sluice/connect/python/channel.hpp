// Packets between a rank and a Python process, over a pair of sockets. sluice_worker/channel.py is the other end.
//
// A packet is its kind and its payload's length, as 64-bit integers, and then the payload.
#pragma once
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sluice/base/error.hpp"
#include "sluice/base/function_ref.hpp"
#include "sluice/io/descriptor.hpp"

namespace sluice::connect::python {

/// A worker speaks first but for a job, so neither side writes while the other does.
enum class Packet : std::uint64_t {
  done,    ///< answers a request to the fork server, or ends a job
  failed,  ///< instead of that, with a traceback

  fork,     ///< followed by the worker's socket; the answer is its process id
  reap,     ///< a process id to kill; the answer is how it ended
  install,  ///< an artifact's name and content

  job,        ///< a description in JSON, the schemas of its input and output, and the pickled functions
  want,       ///< asks for a batch, or `end`
  batch,      ///< an Arrow record batch, in either direction
  end,        ///< there is no more input
  abandon,    ///< no more output is wanted; the worker answers in kind
  barrier,    ///< answered by `done`
  all_gather  ///< a message; `done` has every member's
};

/// The other process has gone.
struct ChannelClosed : Error {
  ChannelClosed() : Error("a Python process has ended unexpectedly") {}
};

/// Called every 50 ms of waiting. If it throws, the channel may be left within a packet.
using WhileWaiting = FunctionRef<void()>;

/// For one thread at a time.
class Channel {
 public:
  /// Makes a pair, and gives the other end to `theirs`.
  explicit Channel(io::Descriptor& theirs);

  void send(Packet kind, std::string_view payload, WhileWaiting waiting);
  void send(const io::Descriptor& descriptor);
  [[nodiscard]] Packet receive(WhileWaiting waiting);
  /// Of the last packet that was received.
  [[nodiscard]] std::string_view payload() const { return payload_; }
  /// Frees it.
  void drop_payload() { std::string().swap(payload_); }

  /// Whether there is nothing to read, not even the end.
  [[nodiscard]] bool is_silent() const;
  /// The other side reads the end, and may still write.
  void finish_sending();

 private:
  void write(std::string_view bytes, WhileWaiting waiting);
  void read(std::span<char> into, WhileWaiting waiting);

  io::Descriptor socket_;
  std::string payload_;
};

/// Several strings as one payload: each after its length.
[[nodiscard]] std::string joined_parts(std::span<const std::string_view> parts);

}  // namespace sluice::connect::python
