// Starts a program on some ranks, and works out how it ended.
#pragma once
#include <string>
#include <vector>

namespace sluice::command {

/// Runs the program words[0] and returns the status to exit with. A single rank replaces this process instead.
/// Throws CannotRun.
[[nodiscard]] int launch(int ranks, std::vector<std::string> words);

}  // namespace sluice::command
