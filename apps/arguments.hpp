// The command line of an application.
#pragma once
#include <CLI/CLI.hpp>
#include <optional>

/// The status to exit with if the arguments are wrong or only ask for help. Call it on the driver, so that one rank
/// does the printing.
inline std::optional<int> parse_arguments(CLI::App& app, int argc, char** argv) {
  app.set_version_flag("--version", app.get_name() + " " SLUICE_VERSION);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return std::nullopt;
}
