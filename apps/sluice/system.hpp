// The few things that the command asks of the operating system, checked.
#pragma once
#include <filesystem>
#include <string>
#include <vector>

#include "sluice/base/error.hpp"

namespace sluice::command {

/// A program could not be started.
class CannotRun : public Error {
 public:
  CannotRun(const std::string& program, int error_number);

  /// As a shell's: 127 for a program that is missing, 126 for one that cannot be executed.
  [[nodiscard]] int status() const { return status_; }

 private:
  int status_;
};

/// Shells and mpirun report death by a signal as this plus the signal's number.
inline constexpr int kSignalStatusBase = 128;
/// From what waitpid gives.
[[nodiscard]] int shell_status(int ending);

/// Returns `result`, or throws std::system_error naming `call` if it is negative.
int checked(int result, const char* call);

void set_variable(const std::string& name, const std::string& value);

/// The path of the executable file that a shell would run for `name`. Throws CannotRun.
[[nodiscard]] std::string find_program(const std::string& name);

[[nodiscard]] bool is_on_path(const std::string& name);

[[nodiscard]] std::filesystem::path own_path();

inline void append(std::vector<std::string>& words, const std::vector<std::string>& more) {
  words.insert(words.end(), more.begin(), more.end());
}

/// The texts have no newline at their ends.
struct Answer {
  int status;
  std::string output;
  std::string errors;
};

/// Runs the program words[0] with no input, and waits for it. One that cannot be run answers as a shell would.
[[nodiscard]] Answer ask(const std::vector<std::string>& words);

/// Replaces this process with the program at words[0]. Throws CannotRun.
[[noreturn]] void execute(std::vector<std::string> words);
/// The same after a fork: if it cannot, it says so and exits.
[[noreturn]] void execute_in_child(const std::vector<std::string>& words);

}  // namespace sluice::command
