// Sluice's errors as the exceptions that a Spark client expects.
#pragma once
#include <deque>
#include <exception>
#include <mutex>

#include "sluice/connect/protocol/message.hpp"
#include "sluice/connect/server/transport.hpp"

namespace sluice::connect {

struct ClientError {
  /// The JVM's class, by which the client chooses its own.
  std::string_view exception;
  /// Spark's error class, if there is one.
  std::string condition;
  std::string message;

  [[nodiscard]] static ClientError from(const std::exception_ptr& error);
};

/// A status has room for only a short message. This keeps a session's latest long ones, for the client to fetch.
class ErrorLog {
 public:
  [[nodiscard]] CallStatus status_for(const std::exception_ptr& error);
  /// Fills in a FetchErrorDetailsResponse, if the error is still known.
  void describe(const std::string& id, Draft response);

 private:
  std::mutex mutex_;
  std::deque<std::pair<std::string, ClientError>> errors_;
};

}  // namespace sluice::connect
