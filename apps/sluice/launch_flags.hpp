// The flags of every subcommand that starts ranks.
#pragma once
#include <CLI/CLI.hpp>

namespace sluice::command {

/// Adds -n, which sets `ranks`, and a flag for each setting, which checks its value and exports its variable.
void add_launch_flags(CLI::App& command, int& ranks);

}  // namespace sluice::command
