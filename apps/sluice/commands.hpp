// The subcommands of `sluice`. Each has a file of its own, and an entry in main.cpp.
#pragma once
#include <CLI/CLI.hpp>

namespace sluice::command {

/// Adds a subcommand to `app`. Once the command line is parsed, the chosen one runs and sets `status`.
void add_run(CLI::App& app, int& status);
void add_submit(CLI::App& app, int& status);
void add_sql(CLI::App& app, int& status);
void add_connect(CLI::App& app, int& status);
void add_doctor(CLI::App& app, int& status);
void add_report(CLI::App& app);

}  // namespace sluice::command
