// mpirun starts each rank as this command, which then becomes the program. Left to itself, mpirun would take some of
// the program's arguments (":", "--mca") for its own, and would leave its ranks running if it were killed.
#pragma once
#include <span>
#include <string>
#include <vector>

namespace sluice::command {

/// What mpirun must start for each rank to run `words`. With recovery on, mpirun keeps quiet about deaths and the other
/// ranks about exits, so a rank is `watched` by a parent process that reports both.
[[nodiscard]] std::vector<std::string> rank_command(const std::vector<std::string>& words, bool watched);

/// Does not return if `arguments` came from rank_command.
void become_rank_if_asked(std::span<char* const> arguments);

}  // namespace sluice::command
