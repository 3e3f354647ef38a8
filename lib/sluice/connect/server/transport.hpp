// gRPC, reduced to calls that carry bytes. Only transport.cpp includes its headers.
#pragma once
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "sluice/io/descriptor.hpp"

namespace sluice::connect {

inline constexpr int kMostRequestBytes = 1 << 30;

/// A serialized message.
using Payload = std::shared_ptr<const std::string>;

/// How a call ends.
struct CallStatus {
  enum class Code : int { ok = 0, unimplemented = 12, internal = 13, unauthenticated = 16 };

  Code code = Code::ok;
  std::string message = {};
  /// A google.rpc.Status.
  std::string details = {};
};

/// Any thread may use it. Once it has ended, or the client has left, what is sent is dropped.
class Call {
 public:
  Call() = default;
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  virtual ~Call() = default;

  /// As "/spark.connect.SparkConnectService/Config".
  [[nodiscard]] virtual const std::string& method() const = 0;
  /// The client's address, as "ipv4:127.0.0.1:40000".
  [[nodiscard]] virtual const std::string& peer() const = 0;
  [[nodiscard]] virtual bool is_open() const = 0;

  /// Waits for the client's next message, if it has another.
  [[nodiscard]] virtual std::optional<std::string> read() = 0;
  /// Does not wait. The `last` one ends the call with success.
  virtual void send(Payload message, bool last) = 0;
  /// Ends the call once its messages have gone.
  virtual void finish(CallStatus status) = 0;
  [[nodiscard]] virtual std::size_t unsent_bytes() const = 0;
  /// `changed` is called when a message has gone or the client has left. It must not wait for anything.
  virtual void watch(std::function<void()> changed) = 0;
};

class Transport {
 public:
  /// Takes a call and its first message, on one of gRPC's threads, which it must not keep waiting.
  using Handler = std::function<void(const std::shared_ptr<Call>&, std::string request)>;

  /// A call that does not bear `token` is refused before its messages are read.
  Transport(const std::string& token, Handler handler);
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  /// Cuts off the calls that are still open.
  ~Transport();

  /// Serves a connected socket.
  void adopt(io::Descriptor socket);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice::connect
