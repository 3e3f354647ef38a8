// A Python process that has imported pandas, Arrow and PySpark, and forks workers. A worker so starts in milliseconds
// and shares those modules' memory, and the rank, with its threads and MPI, never forks.
#pragma once
#include <mutex>
#include <optional>

#include "sluice/connect/python/channel.hpp"
#include "sluice/io/child_process.hpp"

namespace sluice::connect::python {

/// It ends, and kills its workers, when its socket closes, however that happens. Thread-safe.
class ForkServer {
 public:
  /// Starts $PYSPARK_PYTHON, and does not wait for it.
  ForkServer();
  ForkServer(const ForkServer&) = delete;
  ForkServer& operator=(const ForkServer&) = delete;
  ~ForkServer();

  /// Comes before any request. It may be called again if `waiting` throws.
  void await_start(WhileWaiting waiting);
  [[nodiscard]] bool is_alive();
  [[nodiscard]] pid_t id() const { return id_; }

  /// A worker that talks on `socket`. Its id is not used again before reap().
  [[nodiscard]] pid_t fork(const io::Descriptor& socket);
  /// Kills the worker and what it has started. Returns how it ended, as "exited with status 1".
  std::string reap(pid_t worker);
  /// Puts an artifact where the workers that are forked from now on find it.
  void install(std::string_view name, std::string_view content);

 private:
  std::string request(Packet kind, std::string_view payload, const io::Descriptor* attached = nullptr);

  const std::string interpreter_;
  std::mutex mutex_;
  std::optional<Channel> channel_;
  std::optional<io::ChildProcess> process_;
  pid_t id_ = 0;
  bool started_ = false;
};

/// Throws the SqlError that a `failed` packet stands for.
[[noreturn]] void fail_with_traceback(std::string_view traceback);

/// The memory that the process has written to and shares with no other. Nothing if that cannot be found.
[[nodiscard]] std::optional<std::size_t> private_memory_of(pid_t process);
[[nodiscard]] bool has_ended(pid_t process);

}  // namespace sluice::connect::python
