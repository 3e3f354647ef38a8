// The interactive shell, in two halves. Launchers give rank 0 no terminal, and take Ctrl-C for the end of the job. So
// the half that edits lines stays outside the job, and talks to the driver through its standard input and output.
#pragma once
#include <span>
#include <string_view>

namespace sluice::sql::command {

class Runner;

/// Each is a line. A statement is its length in bytes as a line, and then its text.
inline constexpr std::string_view kCancel = "cancel";
/// It ends each of the driver's answers, the first of which says only that it is ready. No printable text holds it.
inline constexpr std::string_view kEndOfAnswer = "\x04\x1F\n";

/// Starts the job by `command`, in a process group of its own, and returns its status.
[[nodiscard]] int run_shell(std::span<char* const> command);

/// On the driver, until its input ends.
void serve_shell(Runner& runner);

}  // namespace sluice::sql::command
