// Another program as a filter: bytes go to its standard input, and lines come back from its standard output.
#pragma once
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sluice::io {

struct Command {
  /// The first is the program, looked up on this process's PATH. No shell is involved.
  std::vector<std::string> arguments;
  /// Added to this process's environment, replacing variables of the same name.
  std::vector<std::pair<std::string, std::string>> environment = {};
};

/// The child shares this process's standard error and no other descriptor. Use an object from one thread at a time.
class Subprocess {
 public:
  /// Both callbacks run inside write() and finish(), and may throw anything to stop early. `consume_lines` gets lines
  /// as from read_lines(); `check_cancelled` is called about every 100 ms. Throws Error if the program cannot start.
  Subprocess(const Command& command, std::function<void(std::span<const std::string_view>)> consume_lines,
             std::function<void()> check_cancelled);
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  /// Kills the child if it is still running.
  ~Subprocess();

  /// Buffered. Once the child has closed its standard input, the bytes are dropped.
  void write(std::string_view bytes);

  /// Ends the child's input, delivers the rest of its output and waits for it. Throws Error unless it exits with 0.
  void finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice::io
