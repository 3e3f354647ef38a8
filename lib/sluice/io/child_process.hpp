// Starts another program, and sees to it that it ends.
#pragma once
#include <sys/types.h>

#include <string>

#include "sluice/io/descriptor.hpp"
#include "sluice/io/subprocess.hpp"

namespace sluice::io {

class ChildProcess {
 public:
  /// The child's standard input and output are pipes from input() and to output(), which do not block.
  explicit ChildProcess(const Command& command);
  /// The child's standard input is `connection` instead, and what it prints goes to this process's standard error.
  ChildProcess(const Command& command, const Descriptor& connection);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  /// Kills and reaps the child, unless has_exited() has seen it end.
  ~ChildProcess();

  [[nodiscard]] pid_t id() const { return pid_; }
  [[nodiscard]] Descriptor& input() { return input_; }
  [[nodiscard]] Descriptor& output() { return output_; }

  /// Does not wait. Throws Error if the child has ended in any way but with status 0.
  [[nodiscard]] bool has_exited();

  /// Throws Error: "cannot ACTION command `COMMAND`: CAUSE".
  [[noreturn]] void fail(std::string_view action, int error_number) const;

 private:
  std::string command_line_;
  Descriptor input_;
  Descriptor output_;
  pid_t pid_ = 0;
};

}  // namespace sluice::io
