// A client's function for foreachBatch. It runs in a Python process on the driver, which is a client of the session.
#pragma once
#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include "sluice/connect/client_session.hpp"
#include "sluice/connect/protocol/message.hpp"

namespace sluice::connect {

namespace python {
class Worker;
}

class BatchFunction {
 public:
  /// Of a PythonUDF. The session's mutex is held.
  BatchFunction(ClientSession& session, Message python_udf);
  BatchFunction(const BatchFunction&) = delete;
  BatchFunction& operator=(const BatchFunction&) = delete;
  /// Kills the process.
  ~BatchFunction();

  /// `frame_id` is a key of ClientSession::frames. The session's mutex must not be held, as the function makes
  /// requests. What it raises is thrown as a SqlError of class PYTHON_EXCEPTION, and no call may follow that.
  void call(const std::string& frame_id, std::int64_t batch_id);
  /// From any thread. The call that is running, and any later one, throws JobCancelled.
  void cancel() { cancelled_ = true; }

 private:
  std::unique_ptr<python::Worker> worker_;
  std::string job_;  // until it is sent
  std::string url_;
  std::atomic<bool> cancelled_{false};
};

}  // namespace sluice::connect
